// AMQP 1.0's types. Values are written with their widest encoding, and read with bounds: an array of four billion
// nulls takes ten bytes, and the libraries for Node would build it.
import { checkShape } from "../../net/json.ts";

const MAX_VALUES = 5000;

/** A value with the number that says what it is, such as a frame's performative or a section of a message. */
export class Described {
  readonly code: unknown;
  readonly value: unknown;

  constructor(code: unknown, value: unknown) {
    this.code = code;
    this.value = value;
  }
}

export function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const tagged = (code: number, ...parts: Buffer[]): Buffer => Buffer.concat([Buffer.of(code), ...parts]);
const sized = (code: number, bytes: Buffer): Buffer => tagged(code, uint32(bytes.length), bytes);
const compound = (code: number, items: readonly Writable[]): Buffer =>
  sized(code, Buffer.concat([uint32(items.length), ...items.map(encode)]));

/** A `Buffer` is a value that is encoded already, and a number is a `uint`. */
export type Writable = null | boolean | number | string | Buffer | readonly Writable[];

export function encode(value: Writable): Buffer {
  if (value === null) return Buffer.of(0x40);
  if (typeof value === "boolean") return Buffer.of(value ? 0x41 : 0x42);
  if (typeof value === "number") return tagged(0x70, uint32(value));
  if (typeof value === "string") return sized(0xb1, Buffer.from(value));
  return Buffer.isBuffer(value) ? value : compound(0xd0, value);
}

export const ubyte = (value: number): Buffer => Buffer.of(0x50, value);
export const binary = (bytes: Buffer): Buffer => sized(0xb0, bytes);
export const symbol = (name: string): Buffer => sized(0xb3, Buffer.from(name));
export const map = (entries: Readonly<Record<string, Writable>>): Buffer =>
  compound(0xd1, Object.entries(entries).flat());
export const described = (code: number, value: Writable): Buffer =>
  tagged(0x00, Buffer.of(0x53, code), encode(value));

const CONSTANTS: Record<number, unknown> = { 0x41: true, 0x42: false, 0x43: 0, 0x44: 0, 0x45: [] };
const SIGNED = [0x51, 0x54, 0x55, 0x61, 0x71, 0x81, 0x83];

/** Reads values one after another. It throws at a malformed one. Floats and other types that we never use are skipped. */
export class Decoder {
  #rest: Buffer;
  #values = 0;

  constructor(bytes: Buffer) {
    this.#rest = bytes;
  }

  get rest(): Buffer {
    return this.#rest;
  }

  read(depth = 0): unknown {
    return this.#readerFor(depth)();
  }

  #take(length: number): Buffer {
    if (length > this.#rest.length) throw new RangeError("the value is cut short");
    const taken = this.#rest.subarray(0, length);
    this.#rest = this.#rest.subarray(length);
    return taken;
  }

  /** Reads a type, which an array gives once for all its items. */
  #readerFor(depth: number): () => unknown {
    checkShape(this.#values, depth, MAX_VALUES);
    const code = this.#take(1).readUInt8();
    if (code !== 0x00) return () => this.#value(code, depth);
    const [descriptor, read] = [this.read(depth + 1), this.#readerFor(depth + 1)];
    return () => new Described(descriptor, read());
  }

  // The high half of a type's code gives its width.
  #value(code: number, depth: number): unknown {
    checkShape(++this.#values, depth, MAX_VALUES);
    const family = code >> 4;
    if (family < 0x4) throw new RangeError("the type is unknown");
    if (family === 0x4) return CONSTANTS[code] ?? null;
    if (family < 0xa) {
      const bytes = this.#take(2 ** (family - 0x5));
      const whole = BigInt(`0x${bytes.toString("hex")}`);
      return code === 0x56
        ? whole > 0
        : Number(SIGNED.includes(code) ? BigInt.asIntN(8 * bytes.length, whole) : whole);
    }
    const width = family % 2 === 0 ? 1 : 4;
    const size = this.#take(width).readUIntBE(0, width);
    if (family < 0xc) return this.#take(size).toString();
    const count = this.#take(width).readUIntBE(0, width);
    checkShape(this.#values + count, depth, MAX_VALUES);
    const items = Array.from(
      { length: count },
      family < 0xe ? () => this.read(depth + 1) : this.#readerFor(depth + 1),
    );
    if (code !== 0xc1 && code !== 0xd1) return items;
    return Object.fromEntries(
      items.flatMap((key, at) => (at % 2 === 0 && typeof key === "string" ? [[key, items[at + 1]]] : [])),
    );
  }
}
