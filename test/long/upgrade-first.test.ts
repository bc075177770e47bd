// What the first release stored still opens. Each test goes on from the one before.
import { RELEASES } from "../../dev/cluster/release.ts";
import { upgradeFrom } from "../support/upgrade.ts";

const { test, ...way } = await upgradeFrom(RELEASES[0]);

test("the release runs an object in each state", () => way.storeEveryState());
test("the new manifests and a rolling update change nothing and fail no read", () => way.applyThenRoll());
test("the cooldown still counts from its start under the release", () => way.endCooldown());
test("each object leaves the state that the release stored", () => way.leaveEveryState());
