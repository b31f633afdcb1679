import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import test from "node:test";
import { decodeClaims, encodeClaims } from "../gen/ts/token";

const claims = { user: "ada", tenant: "acme", session: "s1", scopes: ["a:b", "c:*"], expiresMs: 300 };
const bytes = "0a03616461" + "220461636d65" + "2a027331" + "3203613a623203633a2a" + "38ac02";

test("the generated code is current", () => {
  execFileSync("node", ["scripts/generate.mjs", "--check"]);
});

test("claims have the agreed field numbers", () => {
  assert.equal(encodeClaims(claims).toString("hex"), bytes);
});

test("the retired role and expiry fields are passed over", () => {
  assert.deepEqual(decodeClaims(Buffer.from("120561646d696e1805" + bytes, "hex")), claims);
});

test("cut claims are an error", () => {
  assert.throws(() => decodeClaims(Buffer.from(bytes.slice(0, 6), "hex")), /malformed/);
});
