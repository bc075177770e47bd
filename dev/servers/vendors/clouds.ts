import { generateKeyPairSync } from "node:crypto";
import { basic, type Mock } from "./server.ts";

/** Microsoft Entra, with the client `client` of the tenant `tenant`. A token is its scope. */
export const entra: Mock = ({ url, headers, body }) => {
  const base = `https://${url.host}/tenant`;
  if (url.pathname === "/common/discovery/instance")
    return {
      json: { tenant_discovery_endpoint: `${base}/v2.0/.well-known/openid-configuration`, metadata: [] },
    };
  if (url.pathname === "/tenant/v2.0/.well-known/openid-configuration") {
    return {
      json: {
        issuer: `${base}/v2.0`,
        token_endpoint: `${base}/oauth2/v2.0/token`,
        authorization_endpoint: `${base}/oauth2/v2.0/authorize`,
      },
    };
  }
  if (url.pathname !== "/tenant/oauth2/v2.0/token") return undefined;
  const form = new URLSearchParams(body);
  const login = headers.authorization ?? basic(form.get("client_id") ?? "", form.get("client_secret") ?? "");
  if (login !== basic("client", "secret")) return { status: 401, json: { error: "invalid_client" } };
  return { json: { token_type: "Bearer", expires_in: 3600, access_token: form.get("scope")?.split(" ")[0] } };
};

/** Log Analytics, with the workspace `logs`. Each query has its rows, and perhaps the error of a partial result. */
export function logAnalytics(queries: Readonly<Record<string, { rows: unknown[][]; error?: object }>>): Mock {
  return ({ url, headers, body }) => {
    if (url.pathname !== "/v1/workspaces/logs/query") return undefined;
    if (headers.authorization !== "Bearer https://api.loganalytics.io/.default") return { status: 403 };
    const { rows, error } = queries[(JSON.parse(body) as { query: string }).query] ?? {};
    if (!rows) return { status: 400, json: { error: { code: "BadArgumentError" } } };
    return {
      json: { tables: [{ name: "PrimaryResult", columns: [{ name: "n", type: "real" }], rows }], error },
    };
  };
}

export function keyVault(secrets: Readonly<Record<string, string>>): Mock {
  return ({ url, headers }) => {
    const [, name] = /^\/secrets\/(.*?)\/?$/.exec(url.pathname) ?? [];
    if (!name) return undefined;
    const challenge =
      'Bearer authorization="https://login.microsoftonline.com/tenant", resource="https://vault.azure.net"';
    if (headers.authorization !== "Bearer https://vault.azure.net/.default")
      return { status: 401, headers: { "www-authenticate": challenge } };
    return name in secrets
      ? { json: { value: secrets[name] } }
      : { status: 404, json: { error: { code: "SecretNotFound" } } };
  };
}

/** A service account's key in the project `shop`. */
export function googleKey(): string {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const private_key = privateKey.export({ type: "pkcs8", format: "pem" });
  return JSON.stringify({
    type: "service_account",
    project_id: "shop",
    client_email: "scaler@shop.test",
    private_key,
  });
}

/** Google's token endpoint. A token is the last part of its scope. */
export const googleTokens: Mock = ({ url, body }) => {
  if (url.pathname !== "/token") return undefined;
  const claims = Buffer.from(
    new URLSearchParams(body).get("assertion")?.split(".")[1] ?? "",
    "base64url",
  ).toString();
  return {
    json: {
      expires_in: 3600,
      access_token: (JSON.parse(claims) as { scope: string }).scope.split("/").at(-1),
    },
  };
};

/** Cloud Monitoring's `timeSeries.list`. Each series is the values of its points, newest first. */
export function cloudMonitoring(series: readonly object[][], more: object = {}): Mock {
  return ({ url, headers }) => {
    if (!/^\/v3\/projects\/[^/]+\/timeSeries$/.test(url.pathname)) return undefined;
    if (headers.authorization !== "Bearer monitoring.read") return { status: 403 };
    const timeSeries = series.map((values) => ({ points: values.map((value) => ({ value })) }));
    return { json: { ...(series.length > 0 && { timeSeries }), ...more } };
  };
}

/** Secret Manager, for the project `shop`. Each secret is under `ID/VERSION`. */
export function googleSecrets(secrets: Readonly<Record<string, string>>): Mock {
  return ({ url, headers }) => {
    const [, id, version] =
      /^\/v1\/projects\/shop\/secrets\/(.+)\/versions\/(.+):access$/.exec(url.pathname) ?? [];
    if (!id) return undefined;
    if (headers.authorization !== "Bearer cloud-platform") return { status: 403 };
    const value = secrets[`${id}/${version}`];
    return value === undefined ? { status: 404 } : { json: { payload: { data: btoa(value) } } };
  };
}
