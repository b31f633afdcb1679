import assert from "node:assert/strict";
import test from "node:test";
import { ada, now, ring } from "../../lib/ts/testing/fixtures";
import { sign } from "../../lib/ts/token";
import { authenticate } from "./authenticate";

const sending = (authorization?: string) =>
  authenticate(ring, { method: "GET", path: "/", headers: { authorization } }, now);

test("a good token gives its claims", () => {
  assert.deepEqual(sending(`Bearer ${sign(ring, ada)}`), { claims: ada });
});

test("a request needs a bearer token", () => {
  assert.deepEqual(sending(), { refusal: "no token" });
  assert.deepEqual(sending(`Basic ${sign(ring, ada)}`), { refusal: "no token" });
});

test("the holder of an old token is told what to do", () => {
  assert.deepEqual(sending("Bearer claims.mac"), { refusal: "this token format is retired: sign in again" });
});

test("a token must name a tenant and a session", () => {
  for (const claims of [{ ...ada, tenant: "" }, { ...ada, session: "" }]) {
    assert.deepEqual(sending(`Bearer ${sign(ring, claims)}`), { refusal: "incomplete token" });
  }
});
