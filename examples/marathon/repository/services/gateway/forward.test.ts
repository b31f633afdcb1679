import assert from "node:assert/strict";
import test from "node:test";
import { ada } from "../../lib/ts/testing/fixtures";
import { forwarded } from "./forward";

const identity = { "x-user": "ada", "x-tenant": "acme", "x-session": "s1" };
const passing = (headers: Record<string, string>) => forwarded({ method: "GET", path: "/", headers }, ada).headers;

test("the token gives way to the caller's identity", () => {
  assert.deepEqual(passing({ authorization: "Bearer t", accept: "*/*" }), { accept: "*/*", ...identity });
});

test("a client cannot name its own tenant", () => {
  assert.deepEqual(passing({ "x-tenant": "globex", "x-role": "admin" }), identity);
});
