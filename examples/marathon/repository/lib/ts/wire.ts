// The part of the protobuf encoding that the generated code needs.
const VARINT = 0;
const DELIMITED = 2;

type Fields = { number: number; value: number | string }[];

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
}

export function writeInt(number: number, value: number): Buffer {
  return Buffer.from([...varint(number * 8 + VARINT), ...varint(value)]);
}

export function writeString(number: number, value: string): Buffer {
  const bytes = Buffer.from(value);
  return Buffer.from([...varint(number * 8 + DELIMITED), ...varint(bytes.length), ...bytes]);
}

export function writeStrings(number: number, values: string[]): Buffer {
  return Buffer.concat(values.map((value) => writeString(number, value)));
}

export function parse(data: Buffer): Fields {
  const fields: Fields = [];
  let at = 0;
  const next = (): number => {
    if (at >= data.length) throw new Error("malformed message");
    const byte = data[at++];
    return byte < 128 ? byte : byte - 128 + 128 * next();
  };
  while (at < data.length) {
    const [tag, value] = [next(), next()];
    const isText = tag % 8 === DELIMITED && at + value <= data.length;
    if (!isText && tag % 8 !== VARINT) throw new Error("malformed message");
    fields.push({ number: tag >> 3, value: isText ? data.toString("utf8", at, (at += value)) : value });
  }
  return fields;
}

const values = (fields: Fields, number: number) => fields.filter((f) => f.number === number).map((f) => f.value);

export const readStrings = (fields: Fields, number: number) => values(fields, number).map(String);
export const readString = (fields: Fields, number: number) => String(values(fields, number).at(-1) ?? "");
export const readInt = (fields: Fields, number: number) => Number(values(fields, number).at(-1) ?? 0);
