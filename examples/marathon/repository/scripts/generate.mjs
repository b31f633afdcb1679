// Writes gen/ from proto/token.proto. It knows string, repeated string and int64 fields.
// With --check it writes nothing, and fails if gen/ is out of date.
import { readFileSync, writeFileSync } from "node:fs";

const HEADER = "// Code generated from proto/token.proto by scripts/generate.mjs. DO NOT EDIT.";
const KINDS = {
  string: { go: "string", ts: "string", zero: '""', wire: "String" },
  "repeated string": { go: "[]string", ts: "string[]", zero: "[]", wire: "Strings" },
  int64: { go: "int64", ts: "number", zero: "0", wire: "Int" },
};

const source = readFileSync("proto/token.proto", "utf8").replace(/\/\/.*/g, "");
const [, message, body] = source.match(/message (\w+) \{([^}]*)\}/);
const statements = body.split(";").map((text) => text.trim());
const fields = statements.filter((text) => text && !text.startsWith("reserved ")).map(parseField);

function parseField(text) {
  const [, type, name, number] = text.match(/^(.+) (\w+) = (\d+)$/) ?? [];
  if (!KINDS[type]) throw new Error(`proto/token.proto: cannot generate "${text}"`);
  const camel = name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  return { ...KINDS[type], number, camel, pascal: camel[0].toUpperCase() + camel.slice(1) };
}

const each = (line) => fields.map(line).join("\n");
const width = Math.max(...fields.map((field) => field.pascal.length));

const go = `${HEADER}

package tokenpb

import "turnstile/lib/go/wire"

type ${message} struct {
${each((f) => `\t${f.pascal.padEnd(width)} ${f.go}`)}
}

func (m ${message}) Marshal() (data []byte) {
${each((f) => `\tdata = wire.Append${f.wire}(data, ${f.number}, m.${f.pascal})`)}
\treturn data
}

func Unmarshal${message}(data []byte) (m ${message}, err error) {
\tfields, err := wire.Parse(data)
${each((f) => `\tm.${f.pascal} = fields.${f.wire}(${f.number})`)}
\treturn m, err
}
`;

const ts = `${HEADER}
import * as wire from "../../lib/ts/wire";

export interface ${message} {
${each((f) => `  ${f.camel}: ${f.ts};`)}
}

export function encode${message}(m: ${message}): Buffer {
  return Buffer.concat([
${each((f) => `    wire.write${f.wire}(${f.number}, m.${f.camel}),`)}
  ]);
}

export function decode${message}(data: Buffer): ${message} {
  const fields = wire.parse(data);
  return {
${each((f) => `    ${f.camel}: wire.read${f.wire}(fields, ${f.number}),`)}
  };
}
`;

for (const [path, text] of Object.entries({ "gen/go/tokenpb/token.go": go, "gen/ts/token.ts": ts })) {
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (readFileSync(path, "utf8") !== text) throw new Error(`${path} is out of date: node scripts/generate.mjs`);
}
