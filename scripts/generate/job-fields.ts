// The fields of a Job's spec, from the models of Kubernetes' own client, so that a misspelt one shows without a cluster.
import * as models from "@kubernetes/client-node";

export const JOB_FIELDS_PATH = "src/spec/job-fields.json";

interface Model {
  getAttributeTypeMap?(): { baseName: string; type: string }[];
}

/** Each type's fields. A field names its own type, or that of its items, if that has fixed fields too. */
export function jobFieldsFile(): string {
  const types = new Map<string, Record<string, string>>();
  const add = (type: string): string => {
    const name = type.replace(/^Array<(.*)>$/, "$1");
    const attributes = (models as unknown as Record<string, Model | undefined>)[
      name
    ]?.getAttributeTypeMap?.();
    if (!attributes) return "";
    const short = name.replace(/^V1/, "");
    if (!types.has(short))
      types.set(short, Object.fromEntries(attributes.map(({ baseName, type }) => [baseName, add(type)])));
    return short;
  };
  add("V1JobSpec");
  const lines = [...types].map(([name, fields]) => `  "${name}": ${JSON.stringify(fields)}`);
  return `{\n${lines.sort().join(",\n")}\n}\n`;
}
