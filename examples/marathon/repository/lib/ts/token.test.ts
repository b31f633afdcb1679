import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { ada, now, ring } from "./testing/fixtures";
import { sign, verify } from "./token";

const example = readFileSync("lib/testdata/token.txt", "utf8").trim();
const [, , claims, mac] = example.split(".");

test("the shared example is signed and read as in Go", () => {
  assert.equal(sign(ring, ada), example);
  assert.deepEqual(verify(ring, example, now), ada);
});

test("a token expires to the millisecond", () => {
  verify(ring, example, new Date(ada.expiresMs - 1));
  assert.throws(() => verify(ring, example, new Date(ada.expiresMs)), /expired/);
});

test("other formats are refused", () => {
  assert.throws(() => verify(ring, `${claims}.${mac}`, now), /malformed/);
  assert.throws(() => verify(ring, `v3.k2.${claims}.${mac}`, now), /malformed/);
});

test("the key's id is signed too", () => {
  assert.throws(() => verify(ring, `v2.k1.${claims}.${mac}`, now), /signature/);
  assert.throws(() => verify(ring, `v2.k9.${claims}.`, now), /signature/);
});
