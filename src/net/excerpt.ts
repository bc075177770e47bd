/** The most characters repeated of another party's error text. */
export const MAX_ERROR_TEXT = 200;

function spellings(secret: string): string[] {
  const form = new URLSearchParams({ "": secret }).toString().slice(1);
  return [secret, JSON.stringify(secret).slice(1, -1), form, form.replaceAll("+", "%20")];
}

/** Another party's text on one short line, with the secrets taken out before it is cut. */
export function excerpt(text: string, secrets: readonly string[]): string {
  const hidden = new Uint8Array(Math.min(text.length, MAX_ERROR_TEXT));
  for (const secret of new Set(secrets.filter(Boolean).flatMap(spellings))) {
    const head = text.slice(0, hidden.length + secret.length);
    for (let at = head.indexOf(secret); at >= 0; at = head.indexOf(secret, at + 1)) {
      hidden.fill(1, at, at + secret.length);
    }
  }
  let shown = "";
  hidden.forEach((isHidden, at) => {
    if (!isHidden) shown += text.charAt(at);
    else if (!hidden[at - 1]) shown += "[hidden]";
  });
  return shown.replace(/[\p{C}\s]+/gu, " ").trim() + (text.length > hidden.length ? "…" : "");
}
