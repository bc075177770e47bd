import { API_SERVICES, EXTERNAL_METRICS_API_SERVICE, pathOf, SECRETS } from "../../src/kube/resources.ts";
import type { ApiLink } from "../faults/api-link.ts";
import { issueCertificate } from "../cluster/pki.ts";
import type { Disturbances, Turn } from "./disturbance.ts";

/** The link of one replica, or of both. */
function someLinks({ world, dice, note }: Turn): ApiLink[] {
  const replicas = dice.shuffle(world.upbeat.replicas).slice(0, dice.between(1, 2));
  note(replicas.map(({ name }) => name).join(" and "));
  return replicas.map(({ link }) => link);
}

function impair(set: (link: ApiLink, on: boolean) => void): Disturbances[string] {
  return async (turn) => {
    const links = someLinks(turn);
    for (const link of links) set(link, true);
    await turn.hold(turn.dice.between(3, 20));
    for (const link of links) set(link, false);
  };
}

export const CONTROL_PLANE_FAULTS: Disturbances = {
  "kube-apiserver gives 429": impair((link, on) => link.throttle(on)),
  "connections to kube-apiserver are reset": impair(({ proxy }, on) => proxy.set(on ? "reset" : "pass")),
  "connections to kube-apiserver go silent": impair(({ proxy }, on) => proxy.set(on ? "silent" : "pass")),

  async "kube-apiserver restarts, and etcd is compacted"({ world: { cluster }, dice, hold }) {
    await cluster.stopApiServer();
    await cluster.compact();
    await hold(dice.between(0, 10));
    await cluster.startApiServer();
  },

  async "the front-proxy CA rotates"({ world: { cluster }, dice, hold }) {
    const { certificates } = cluster;
    const next = await issueCertificate(`front-proxy-ca-${dice.between(0, 1e9)}`);
    cluster.write("front-proxy-ca.crt", certificates["front-proxy-ca"].cert + next.cert);
    await hold(10);
    certificates["front-proxy-client"] = await issueCertificate("front-proxy-client", { signer: next });
    cluster.writeKeyPair("front-proxy-client", certificates["front-proxy-client"]);
    await hold(10);
    certificates["front-proxy-ca"] = next;
    cluster.writeKeyPair("front-proxy-ca", next);
  },

  "the certificate's Secret is deleted": ({ world }) =>
    world.cluster.api("DELETE", pathOf(SECRETS, "upbeat")),

  "the caBundle is wiped": ({ world }) =>
    world.cluster.api("PATCH", pathOf(API_SERVICES, undefined, EXTERNAL_METRICS_API_SERVICE), {
      spec: { caBundle: null },
    }),
};
