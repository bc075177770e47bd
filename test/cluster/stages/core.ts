import { stage } from "../../support/stage.ts";

export const { test, cluster, upbeat, source, namespace } = await stage({ flags: ["--shutdown-delay=0"] });
