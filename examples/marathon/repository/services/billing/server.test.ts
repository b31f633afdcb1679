import assert from "node:assert/strict";
import test from "node:test";
import { seededDatabase } from "../../lib/ts/testing/database";
import { billing } from "./server";

const now = () => new Date("2030-01-15");
const headers = { "x-tenant": "globex", "x-user": "ada" };

test("usage goes on the tenant's invoice", async (t) => {
  const handle = billing(seededDatabase(t), now);
  assert.deepEqual(await handle({ method: "POST", path: "/usage/60", headers }), { status: 200, body: 40 });
  assert.equal((await handle({ method: "POST", path: "/usage/60", headers })).status, 402);
  const { body } = await handle({ method: "GET", path: "/invoices/2030-01", headers });
  assert.deepEqual(body, { tenant: "globex", month: "2030-01", lines: [{ user: "ada", units: 60 }], cents: 40 });
});

test("a user's name alone is no caller", async (t) => {
  const response = await billing(seededDatabase(t), now)({ method: "GET", path: "/quota", headers: { "x-user": "ada" } });
  assert.equal(response.status, 401);
});
