import type { Resource } from "../model/object.ts";
import type { KubeApi } from "./types.ts";

const ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

/** Whether upbeat has a right in every namespace. Rejects if kube-apiserver cannot say. */
export async function may(
  kube: Pick<KubeApi, "request">,
  verb: string,
  { group, resource }: Resource,
): Promise<boolean> {
  const body = { spec: { resourceAttributes: { verb, group, resource } } };
  return (await kube.request<{ status: { allowed: boolean } }>("POST", ACCESS_REVIEWS, { body })).status
    .allowed;
}
