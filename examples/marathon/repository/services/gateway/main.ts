import { serve } from "../../lib/ts/http";
import { Ring } from "../../lib/ts/keyring";
import { gateway, overHttp } from "./server";

const handler = gateway(Ring.fromEnvironment(), overHttp(process.env.BILLING_URL ?? ""), () => new Date());
serve(handler, Number(process.env.PORT ?? 0)).then(({ url }) => console.log(url));
