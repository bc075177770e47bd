import { join } from "node:path";
import { freePort, LOOPBACK } from "../machine/ports.ts";
import { answersOk } from "../machine/program.ts";
import { StoreServer } from "./store-server.ts";
import { installTools } from "../machine/tools.ts";

export const MOTO_REGION = "eu-west-1";

/** moto, which emulates SQS, CloudWatch, Kinesis and Secrets Manager. It checks no signature, and reads only the service and region in one. */
export class Moto extends StoreServer {
  readonly url: string;
  protected readonly name = "moto";
  readonly #tools: string;

  private constructor(tools: string, port: number) {
    super();
    this.#tools = tools;
    this.url = `http://${LOOPBACK}:${port}`;
  }

  static async start(): Promise<Moto> {
    return new Moto(await installTools(["moto"]), await freePort()).start();
  }

  async sqs<T = unknown>(action: string, input: object): Promise<T> {
    const headers = { "content-type": "application/x-amz-json-1.0", "x-amz-target": `AmazonSQS.${action}` };
    return JSON.parse((await this.#post("sqs", headers, JSON.stringify(input))) || "{}") as T;
  }

  /** `target` is such as `secretsmanager.CreateSecret`. */
  async call(service: string, target: string, input: object): Promise<void> {
    await this.#post(
      service,
      { "content-type": "application/x-amz-json-1.1", "x-amz-target": target },
      JSON.stringify(input),
    );
  }

  /** Makes a queue if need be, adds messages to it, and gives its URL. */
  async send(name: string, count: number, message: object = {}): Promise<string> {
    const { QueueUrl } = await this.sqs<{ QueueUrl: string }>("CreateQueue", { QueueName: name });
    for (let sent = 0; sent < count; sent++)
      await this.sqs("SendMessage", { QueueUrl, MessageBody: "x", ...message });
    return QueueUrl;
  }

  /** A point of the metric `Backlog` in the namespace `Shop`, with the dimension `Queue`. */
  async putPoint(queue: string, value: number, at: Date): Promise<void> {
    const point = {
      MetricName: "Backlog",
      Value: `${value}`,
      Timestamp: at.toISOString(),
      "Dimensions.member.1.Name": "Queue",
      "Dimensions.member.1.Value": queue,
    };
    const form = new URLSearchParams({ Action: "PutMetricData", Version: "2010-08-01", Namespace: "Shop" });
    for (const [name, text] of Object.entries(point)) form.set(`MetricData.member.1.${name}`, text);
    await this.#post("monitoring", { "content-type": "application/x-www-form-urlencoded" }, form.toString());
  }

  protected command(): [string, ...string[]] {
    return [join(this.#tools, "moto_server"), "--host", LOOPBACK, "--port", new URL(this.url).port];
  }

  protected isReady(): Promise<boolean> {
    return answersOk(`${this.url}/moto-api/`);
  }

  async #post(service: string, headers: Record<string, string>, body: string): Promise<string> {
    const authorization = `AWS4-HMAC-SHA256 Credential=any/20260101/${MOTO_REGION}/${service}/aws4_request, SignedHeaders=host, Signature=0`;
    const reply = await fetch(this.url, { method: "POST", headers: { ...headers, authorization }, body });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`moto answered ${reply.status}: ${text}`);
    return text;
  }
}
