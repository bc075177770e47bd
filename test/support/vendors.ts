import { onTestFinished } from "vitest";
import { startVendors, type Mock } from "../../dev/servers/vendors/server.ts";
import type { HttpRequest } from "../../src/net/exchange.ts";
import { checkName } from "../../src/net/guard.ts";
import { Network, type NetworkOptions, type Route } from "../../src/net/network.ts";
import { findScaler, type Surroundings } from "../../src/scalers/index.ts";
import { connectTrigger, type Setting } from "./triggers.ts";

/** Sends what is meant for a vendor's https host to the mocks, with that host as `x-origin`. It looks up no name. */
class MockedNetwork extends Network {
  readonly #mocks: Route;

  constructor(url: string, options: Partial<NetworkOptions>) {
    const lookup = () => Promise.reject(new Error("this test has no DNS"));
    super({ allowedSources: [], caDirectories: [], proxyVariables: {}, lookup, ...options });
    this.#mocks = this.route(new URL(url), { builtIn: true });
  }

  override async request(route: Route, request: HttpRequest, signal: AbortSignal) {
    if (!route.destination.secure) return super.request(route, request, signal);
    checkName(route.destination, route.lists);
    return super.request(
      this.#mocks,
      { ...request, headers: { ...request.headers, "x-origin": route.origin } },
      signal,
    );
  }
}

/** The mocks, and a way to connect triggers to them that share one network, as those of one process do. */
export async function withVendors(mocks: readonly Mock[], options: Partial<NetworkOptions> = {}) {
  const vendors = await startVendors(mocks);
  const network = new MockedNetwork(vendors.url, options);
  onTestFinished(() => network.close().then(vendors.close));
  const connect = (type: string, metadata: Record<string, string>, setting: Setting = {}) =>
    connectTrigger(findScaler(type)!, metadata, {
      ...setting,
      surroundings: { emptyResult: "hold", ...setting.surroundings, network } as Partial<Surroundings>,
    });
  return { ...vendors, network, connect };
}
