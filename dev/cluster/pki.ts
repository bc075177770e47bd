import "reflect-metadata";
import { createPrivateKey, KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;

/** A certificate and its key, as PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface CertificateOptions {
  /** Without one, the result is a CA of its own. */
  signer?: KeyPair;
  /** Names and addresses besides localhost and 127.0.0.1. */
  hosts?: readonly string[];
  groups?: readonly string[];
  notAfter?: Date;
}

/** A certificate for the local cluster, good for both ends of a connection. */
export async function issueCertificate(
  commonName: string,
  options: CertificateOptions = {},
): Promise<KeyPair> {
  const { signer, hosts = [], groups = [], notAfter = new Date(Date.now() + 30 * DAY_MS) } = options;
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const subject = new x509.Name([...groups.map((group) => ({ O: [group] })), { CN: [commonName] }]);
  const names = new x509.SubjectAlternativeNameExtension([
    ...["127.0.0.1", "localhost", ...hosts].map((value) => ({
      type: isIP(value) ? ("ip" as const) : ("dns" as const),
      value,
    })),
  ]);
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: signer ? new x509.X509Certificate(signer.cert).subjectName : subject,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter,
    signingAlgorithm: ALGORITHM,
    publicKey: keys.publicKey,
    signingKey: signer ? await importKey(signer.key) : keys.privateKey,
    extensions: [new x509.BasicConstraintsExtension(!signer, undefined, true), ...(signer ? [names] : [])],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: "sec1", format: "pem" });
  return { cert: `${certificate.toString("pem")}\n`, key: key.toString() };
}

function importKey(pem: string): Promise<webcrypto.CryptoKey> {
  const der = createPrivateKey(pem).export({ type: "pkcs8", format: "der" });
  return webcrypto.subtle.importKey("pkcs8", der, ALGORITHM, false, ["sign"]);
}
