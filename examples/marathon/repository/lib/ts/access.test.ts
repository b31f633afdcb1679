import assert from "node:assert/strict";
import test from "node:test";
import { allows } from "./access";

const scopes = ["billing:read", "sessions:*"];

test("a scope allows itself only", () => {
  assert.ok(allows(scopes, "billing:read"));
  assert.ok(!allows(scopes, "billing:write"));
  assert.ok(!allows(scopes, "billing:*"));
});

test("a wildcard allows its area", () => {
  assert.ok(allows(scopes, "sessions:revoke"));
  assert.ok(!allows(scopes, "reports:revoke"));
});

test("a role is not a scope", () => {
  assert.ok(!allows(["admin"], "admin"));
});
