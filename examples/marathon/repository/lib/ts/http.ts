import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";

export interface Request {
  method: string;
  path: string;
  headers: Record<string, string | undefined>;
}

export interface Response {
  status: number;
  body: unknown;
}

export type Handler = (request: Request) => Promise<Response>;

/** Serves JSON on the loopback. Port 0 takes any that is free. */
export async function serve(handler: Handler, port: number): Promise<{ url: string; server: Server }> {
  const server = createServer(async ({ method = "GET", url = "/", headers }, out) => {
    const request = { method, path: url, headers: headers as Request["headers"] };
    const { status, body } = await handler(request).catch(() => ({ status: 500, body: "internal error" }));
    out.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await new Promise<void>((ready) => server.listen(port, "127.0.0.1", ready));
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, server };
}
