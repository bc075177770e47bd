import { adviceByStatus, basePath, headerAuthorizer, HttpService } from "../../identity/http-service.ts";
import { addressProblems, urlsOf } from "../base/addresses.ts";
import { defineTrigger, type Table } from "../base/define.ts";
import { anyOf, lazySource } from "../base/source.ts";
import { activation, problemAt, type ConfigOf } from "../fields.ts";
import { basicHeader } from "../http-auth.ts";

const from = ["parameters", "metadata", "environment"] as const;

const SETTINGS = {
  solaceSempBaseURL: {
    kind: "list",
    from: ["metadata", "parameters"],
    required: true,
    description: "The broker's SEMP address, or those of an active and a standby broker.",
  },
  messageVpn: { kind: "string", required: true, description: "The message VPN." },
  queueName: { kind: "string", required: true, description: "The queue." },
  messageCountTarget: {
    kind: "target",
    description: "Messages per replica. At least one target is required.",
  },
  messageSpoolUsageTarget: { kind: "target", description: "MiB of spooled messages per replica." },
  messageReceiveRateTarget: { kind: "target", description: "Messages received a second, per replica." },
  activationMessageCountTarget: activation(
    "The trigger is active if any of the three measures is above its own of these.",
  ),
  activationMessageSpoolUsageTarget: activation("In MiB."),
  activationMessageReceiveRateTarget: activation("In messages a second."),
  username: { kind: "string", from, required: true, description: "A user who may read the VPN." },
  password: { kind: "string", from, required: true, description: "Better kept in a Secret." },
} as const satisfies Table;

const MIB = 2 ** 20;
const ADVICE = adviceByStatus({ 400: "check messageVpn and queueName", 401: "check the credentials" });

function measuresOf(
  config: Partial<ConfigOf<typeof SETTINGS>>,
): { name: string; target: number; above: number }[] {
  const { messageCountTarget = 0, messageSpoolUsageTarget = 0, messageReceiveRateTarget = 0 } = config;
  return [
    { name: "msgcount", target: messageCountTarget, above: config.activationMessageCountTarget ?? 0 },
    {
      name: "msgspoolusage",
      target: messageSpoolUsageTarget * MIB,
      above: (config.activationMessageSpoolUsageTarget ?? 0) * MIB,
    },
    {
      name: "msgrcvrate",
      target: messageReceiveRateTarget,
      above: config.activationMessageReceiveRateTarget ?? 0,
    },
  ];
}

export const solaceEventQueue = defineTrigger({
  type: "solace-event-queue",
  kedaName: "SolaceScaler",
  settings: SETTINGS,
  parameters: ["ca"],
  problems: ({ config }) => [
    ...addressProblems("solaceSempBaseURL", config.solaceSempBaseURL),
    ...(measuresOf(config).some(({ target }) => target > 0)
      ? []
      : [problemAt("error", "messageCountTarget", "or another of the three targets is required; add one")]),
  ],
  metrics: (config) =>
    measuresOf(config)
      .filter(({ target }) => target > 0)
      .map(({ name, target }) => [`solace-${config.queueName}-${name}`, target]),
  // Each sample says itself whether it is active.
  activation: () => 0,

  connect(config, { parameters, allowedSources }, { network }) {
    const login = headerAuthorizer({ authorization: basicHeader(config.username, config.password) });
    const brokers = urlsOf("solaceSempBaseURL", config.solaceSempBaseURL).map((url) => {
      const route = network.route(url, { tls: { ca: parameters.ca }, allowedSources });
      const api = new HttpService(network, route, login, ADVICE);
      const vpn = `${basePath(url)}/SEMP/v2/monitor/msgVpns/${encodeURIComponent(config.messageVpn)}`;
      return { api, vpn, key: api.key + vpn, origin: api.origin };
    });
    const measures = measuresOf(config).map(({ target, above }) => ({ served: target > 0, above }));
    const question = { queue: config.queueName, measures };
    return lazySource("solace-event-queue", anyOf(brokers), question, () => import("./read.ts"));
  },
});
