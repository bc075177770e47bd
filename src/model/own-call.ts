/**
 * Every HTTP request for a trigger carries this header, and upbeat's own ports refuse those that do, with the
 * same header in the reply. No address guard could do that alone: any Service, NodePort or proxy may lead here.
 */
export const TRIGGER_HEADER = "x-upbeat-trigger";
