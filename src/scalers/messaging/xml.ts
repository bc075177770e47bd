import type * as Xml from "@rgrove/parse-xml";
import { badReply } from "../../net/errors.ts";
import { turn } from "../../net/turns.ts";

// A page of 100 Service Bus queues has about 200 KiB and 8,000 tags.
export const MAX_XML_LENGTH = 2 ** 20;
export const MAX_XML_MARKS = 30_000;
/** Each costs the parser far more than another character. */
const MARK = /[<&=\t\r\n\ud800-\udbff]/;

export type Element = Xml.XmlElement;

let library: typeof Xml | undefined;

/** The root element. The parser expands no entity that the document defines, and fetches nothing. */
export async function parseXml(text: string): Promise<Element> {
  const marks = text.length > MAX_XML_LENGTH ? Infinity : text.split(MARK, MAX_XML_MARKS + 1).length;
  if (marks > MAX_XML_MARKS) badReply("the XML reply is too large; ask for less");
  if (!library) {
    library = await import("@rgrove/parse-xml");
    // The replies that waited for it have missed their own turns.
    await turn("xml");
  }
  try {
    // The parser would copy the whole text for each carriage return.
    return library.parseXml(text.replace(/\r\n?/g, "\n")).root as Element;
  } catch {
    // The parser's message would quote the reply.
    badReply("the reply is not XML; check the address");
  }
}

/** Without its prefix, which differs from reply to reply. */
export function nameOf({ name }: Element): string {
  return name.slice(name.indexOf(":") + 1);
}

/** The elements that the names lead to, child by child. */
export function elementsAt(root: Element, ...path: string[]): Element[] {
  return path.reduce(
    (parents, name) =>
      parents.flatMap(({ children }) =>
        children.filter((child): child is Element => "attributes" in child && nameOf(child) === name),
      ),
    [root],
  );
}

export function textAt(root: Element, ...path: string[]): string | undefined {
  const children = elementsAt(root, ...path)[0]?.children;
  return children
    ?.map((child) => ("attributes" in child || !("text" in child) ? "" : child.text))
    .join("")
    .trim();
}
