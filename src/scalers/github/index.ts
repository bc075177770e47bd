import { githubAppAuthorizer } from "../../identity/github.ts";
import { adviceByStatus, basePath, headerAuthorizer, HttpService } from "../../identity/http-service.ts";
import { MissingSetting } from "../../net/errors.ts";
import { defineTrigger, type Table } from "../base/define.ts";
import { lazySource } from "../base/source.ts";
import { errorIf, flag } from "../fields.ts";

const from = ["metadata", "environment"] as const;

const SETTINGS = {
  githubApiURL: {
    kind: "url",
    from,
    // Were the old spelling ignored, an Enterprise Server's token would go to github.com.
    aliases: ["githubAPIURL"],
    default: "https://api.github.com",
    description: "The API's address.",
  },
  owner: { kind: "string", from, required: true, description: "The organisation or user." },
  runnerScope: {
    kind: "string",
    from,
    required: true,
    oneOf: ["org", "ent", "repo"],
    description: "Without repos: repo lists a user's repositories, the others an organisation's.",
  },
  repos: { kind: "list", from, description: "The repositories; all of the owner's if absent." },
  labels: { kind: "list", from, description: "The runners' labels." },
  noDefaultLabels: { ...flag("The runners lack self-hosted, linux and x64."), from },
  matchUnlabeledJobsWithUnlabeledRunners: {
    ...flag("A job with no label counts only if labels is empty too."),
    from,
  },
  enableEtags: { kind: "boolean", from, description: "Ignored: ETags are always used." },
  targetWorkflowQueueLength: {
    kind: "target",
    from,
    default: "1",
    description: "Queued and running jobs per replica.",
  },
  applicationID: { kind: "integer", from, description: "A GitHub App's ID, beside the parameter appKey." },
  installationID: { kind: "integer", from, description: "The ID of that App's installation." },
  personalAccessToken: { kind: "string", from: ["parameters"], description: "A token." },
  appKey: { kind: "string", from: ["parameters"], description: "The App's private key." },
} as const satisfies Table;

const ADVICE = adviceByStatus({
  401: "check the token, or the App's key",
  403: "the credentials need read access to Actions",
  404: "check owner and repos, and that the credentials may see them",
});

// A first listing of some hundred repositories takes as many requests.
const TIMEOUT_MS = 30_000;

export const githubRunner = defineTrigger({
  type: "github-runner",
  kedaName: "githubRunnerScaler",
  settings: SETTINGS,
  problems: ({ context }) =>
    errorIf(
      !context.hasAuthentication,
      "owner",
      "can be read only with a personalAccessToken or an appKey; add an authenticationRef",
    ),
  namedLater: ({ later }) => later("owner", "targetWorkflowQueueLength"),
  metrics: ({ owner, targetWorkflowQueueLength }) => [[`github-runner-${owner}`, targetWorkflowQueueLength]],
  activation: () => 0,

  connect(config, { allowedSources }, { network }) {
    const { personalAccessToken, appKey, applicationID, installationID, labels = [] } = config;
    const url = new URL(config.githubApiURL);
    const [route, base] = [network.route(url, { allowedSources }), basePath(url)];
    const isApp = Boolean(appKey ?? applicationID ?? installationID);
    if (isApp ? !(appKey && applicationID && installationID) : !personalAccessToken) {
      throw new MissingSetting(
        "the trigger needs the parameter personalAccessToken, or else appKey with applicationID and installationID",
      );
    }
    const authorizer = appKey
      ? githubAppAuthorizer({ appKey, applicationID, installationID, base }, route, network)
      : headerAuthorizer({ authorization: `Bearer ${personalAccessToken}` });
    // An App's token, which starts with ghs_, may also be given as a personal one.
    const reachable =
      isApp || personalAccessToken?.startsWith("ghs_") ? "/installation/repositories" : "/user/repos";
    const question = {
      base,
      owner: config.owner,
      reachable: config.runnerScope === "repo" ? reachable : undefined,
      repos: config.repos,
      offered: [...labels, ...(config.noDefaultLabels ? [] : ["self-hosted", "linux", "x64"])].map((label) =>
        label.toLowerCase(),
      ),
      takesUnlabeled: !config.matchUnlabeledJobsWithUnlabeledRunners || labels.length === 0,
    };
    const api = new HttpService(network, route, authorizer, ADVICE);
    return lazySource("github-runner", api, question, () => import("./read.ts"), TIMEOUT_MS);
  },
});
