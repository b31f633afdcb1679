import assert from "node:assert/strict";
import test from "node:test";
import { Ring } from "./keyring";

test("the first key is the current one", () => {
  process.env.TURNSTILE_KEYS = "k2:new-secret,k1:old-secret";
  assert.equal(Ring.fromEnvironment().current, "k2");
});

test("an older key signs as it did", () => {
  const rotated = new Ring("k2:new-secret,k1:old-secret");
  assert.equal(rotated.mac("k1", "text"), new Ring("k1:old-secret").mac("k1", "text"));
  assert.notEqual(rotated.mac("k1", "text"), rotated.mac("k2", "text"));
});

test("an unknown key signs nothing", () => {
  assert.equal(new Ring("k1:old-secret").mac("k2", "text"), undefined);
});

test("bad rings are refused", () => {
  for (const text of ["", "only-a-secret", "k1:short", "k.1:old-secret", "k1:old-secret,k1:new-secret"]) {
    assert.throws(() => new Ring(text), /each key/, text);
  }
});
