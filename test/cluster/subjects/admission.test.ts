import { expect } from "vitest";
import type { TestNamespace } from "../../support/namespace.ts";
import { deployment, eventually } from "../../support/stage.ts";
import { plainHpa } from "../../support/plain-hpa.ts";
import { cluster, test } from "../stages/compat.ts";

const tryOut = (ns: TestNamespace, name: string, spec?: object) =>
  cluster.api("POST", `${ns.objectPath()}?dryRun=All`, ns.scaledObject(name, spec));

test.concurrent(
  "a mistake in the manifest is refused, with its field and the nearest name",
  async ({ ns }) => {
    await ns.create(deployment("web", 0));
    const named = [ns.trigger("web", {}, { name: "queue" })];
    const formula = (formula: string) => ({
      triggers: named,
      advanced: { scalingModifiers: { formula, target: "1" } },
    });
    const cron = { timezone: "Europe/Pariss", start: "0 8 * * *", end: "0 18 * * *", desiredReplicas: "2" };
    const mistakes: [object, RegExp][] = [
      [{ triggers: [{ type: "prometeus", metadata: {} }] }, /triggers\[0\]\.type.*prometeus.*prometheus/],
      [
        { triggers: [ns.trigger("web"), ns.trigger("web", { threshold: "10%" })] },
        /triggers\[1\]\.metadata\.threshold/,
      ],
      [{ triggers: [ns.trigger("web", { threshold: "0.0001" })] }, /triggers\[0\]\.metadata\.threshold/],
      [{ triggers: [...named, ...named] }, /triggers\[1\]\.name/],
      [{ triggers: [{ type: "cron", metadata: cron }] }, /timezone.*Europe\/Pariss/],
      [{ idleReplicaCount: 2, minReplicaCount: 2 }, /idleReplicaCount.*not below/],
      [formula("qeue * 2"), /formula.*qeue.*queue/],
      [formula("queue +"), /formula/],
    ];
    for (const [spec, message] of mistakes) await expect(tryOut(ns, "web", spec)).rejects.toThrow(message);

    const triggers = [ns.trigger("web", { threshold: undefined, treshold: "10" })];
    await expect(
      cluster.kubectl(["apply", "-n", ns.name, "-f", "-"], ns.scaledObject("web", { triggers })),
    ).rejects.toThrow(/treshold.*did you mean threshold.*denied.*threshold: is required/s);
    await expect(
      ns.authentication("login", { oauth2: { clientId: "me", tokenUrl: "login" } }),
    ).rejects.toThrow(/tokenUrl/);
  },
);

test.concurrent(
  "keys that KEDA ignores, or no longer takes, draw a warning and still work",
  async ({ ns }) => {
    await ns.create(deployment("web", 1));
    ns.load("web", 20);
    const triggers = [
      ns.trigger("web", { metricName: "requests", metricType: "Value", activateThreshold: "50" }),
      { type: "cpu", metadata: { type: "Utilization", value: "80" } },
    ];
    const { stderr } = await cluster.kubectl(
      ["apply", "-n", ns.name, "-f", "-"],
      ns.scaledObject("web", { triggers }),
    );
    for (const warning of [/metadata\.metricType/, /activateThreshold.*activationThreshold/]) {
      expect(stderr).toMatch(warning);
    }
    await ns.scalesTo("web", 2);
    expect((await ns.hpa("web")).spec.metrics).toMatchObject([
      { external: { metric: { name: "s0-prometheus" }, target: { type: "AverageValue" } } },
      { resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 80 } } },
    ]);
    await ns.event("web", "KEDAScalerInfo");
  },
);

test.concurrent("what may yet arrive is only a warning", async ({ ns }) => {
  const triggers = [ns.trigger("web", { authModes: "bearer" }, { authenticationRef: { name: "login" } })];
  const reply = await cluster.send("POST", ns.objectPath(), ns.scaledObject("web", { triggers }));
  expect(reply.status).toBe(201);
  expect(String(reply.headers.warning)).toMatch(/Deployment.*web.*does not exist.*login/);
});

test.concurrent("a second autoscaler for a workload is refused, until the first is gone", async ({ ns }) => {
  await ns.app("web");
  const second = { scaleTargetRef: { name: "web" } };
  await eventually(() =>
    expect(tryOut(ns, "second", second)).rejects.toThrow("already scaled by ScaledObject web"),
  );
  await ns.deleteObject("web");
  await tryOut(ns, "second", second);

  await ns.create(deployment("api", 1));
  await ns.create(plainHpa("older", "api"));
  await eventually(() => expect(tryOut(ns, "api")).rejects.toThrow("already scaled by HPA older"));
});
