export type Protocol = "amqp" | "http";

export interface Host {
  protocol: Protocol;
  url: URL;
}

const PARTS = /^((amqp|http)s?:\/\/)([^/?#]+)(.*)$/is;

/**
 * The URL in `host`, or its fault as it continues "host …". It can hold a password, so no fault repeats it.
 * A URL's host ends at the first / ? or #, so in amqp://shop:12/34@mq it is "shop", which would get the login.
 */
export function hostIn(text: string): Host | string {
  const [, scheme, protocol = "", authority = "", rest = ""] = PARTS.exec(text) ?? [];
  if (!scheme) return "must be a URL that starts with amqp://, amqps://, http:// or https://";
  if (rest.includes("@")) {
    return "has an @ after a /, ? or #, so it is unclear where the login ends; percent-encode these in the login (%2F, %3F, %23), and an @ after it (%40)";
  }
  // To an http URL a backslash is a slash, but here it belongs to a login such as DOMAIN\user.
  const url = scheme + authority.replaceAll("\\", "%5C") + rest;
  if (!URL.canParse(url)) return "has no valid host and port; correct them";
  return { protocol: protocol.toLowerCase() as Protocol, url: new URL(url) };
}
