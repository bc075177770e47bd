import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { commandsOf } from "../../../dev/rehearsal/guide.ts";

const KUBECTL = `kubectl() {
  case "$1 $2" in
    "get scaledjobs") printf '%s\\n' 'shop bare ' 'shop held ["example.com/a","b"]' 'shop kept ["b","finalizer.keda.sh"]' ;;
    "patch scaledjob") echo "$3 \${*: -1}" ;;
  esac
}
`;

test("the way back gives each ScaledJob KEDA's finalizer, and keeps its others", () => {
  const script = KUBECTL + commandsOf("stamp");
  expect(execFileSync("bash", ["-euo", "pipefail", "-c", script], { encoding: "utf8" }).split("\n")).toEqual([
    'bare {"metadata":{"finalizers":["finalizer.keda.sh"]}}',
    'held {"metadata":{"finalizers":["example.com/a","b","finalizer.keda.sh"]}}',
    "",
  ]);
});
