import assert from "node:assert/strict";
import test from "node:test";
import type { Handler } from "../../lib/ts/http";
import { ada, bob, now, ring } from "../../lib/ts/testing/fixtures";
import { sign } from "../../lib/ts/token";
import { gateway } from "./server";

const echoTenant: Handler = async ({ headers }) => ({ status: 200, body: headers["x-tenant"] });
const start = () => gateway(ring, echoTenant, () => now, 1);
const get = (path: string, text: string) => ({ method: "GET", path, headers: { authorization: `Bearer ${text}` } });

test("an allowed request reaches billing", async () => {
  assert.deepEqual(await start()(get("/quota", sign(ring, bob))), { status: 200, body: "acme" });
});

test("a refusal names the caller's scopes", async () => {
  const response = await start()(get("/invoices/2030-01", sign(ring, bob)));
  assert.deepEqual(response, { status: 403, body: "not open to the scopes billing:read" });
});

test("the limit names the tenant", async () => {
  const handle = start();
  await handle(get("/quota", sign(ring, ada)));
  assert.deepEqual(await handle(get("/quota", sign(ring, bob))), { status: 429, body: "too many requests from acme" });
});

test("a bad token goes no further", async () => {
  assert.equal((await start()(get("/quota", `${sign(ring, ada)}x`))).status, 401);
});
