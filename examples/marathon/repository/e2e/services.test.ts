// All four services as processes, on one database.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import test, { type TestContext } from "node:test";
import { seededDatabase } from "../lib/ts/testing/database";
import { keys } from "../lib/ts/testing/fixtures";
import type {} from "../services/billing/main"; // so that tsc builds them
import type {} from "../services/gateway/main";

/** Starts a service, and returns the URL that it prints. */
async function start(t: TestContext, [program, ...args]: string[], env: Record<string, string>): Promise<string> {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => child.kill());
  for await (const line of createInterface(child.stdout)) return line;
  throw new Error(`${program} ${args} did not start`);
}

async function call(method: string, url: string, bearer: string): Promise<[number, any]> {
  const response = await fetch(url, { method, headers: { authorization: `Bearer ${bearer}` } });
  return [response.status, await response.json()];
}

test("a token from Go is honoured in TypeScript, until it is revoked", async (t) => {
  execFileSync("go", ["build", "-o", "build/bin/", "./services/issuer", "./services/sessions"]);
  const env = { TURNSTILE_DB: seededDatabase(t).path, TURNSTILE_KEYS: keys };
  const issuer = await start(t, ["build/bin/issuer"], env);
  const sessions = await start(t, ["build/bin/sessions"], env);
  const billing = await start(t, ["node", "build/services/billing/main.js"], env);
  const gateway = await start(t, ["node", "build/services/gateway/main.js"], { ...env, BILLING_URL: billing });

  const [, { token }] = await call("POST", `${issuer}/login?scope=billing:write`, "acme-ada");
  assert.deepEqual(await call("POST", `${gateway}/usage/1200`, token), [200, 3800]);
  assert.equal((await call("GET", `${gateway}/quota`, token))[0], 403);
  assert.equal((await call("POST", `${sessions}/introspect`, token))[1].tenant, "acme");
  assert.equal((await call("POST", `${sessions}/revoke?user=ada`, token))[0], 200);
  assert.equal((await call("POST", `${issuer}/refresh`, token))[0], 403);
});
