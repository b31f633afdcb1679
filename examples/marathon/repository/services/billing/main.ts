import { serve } from "../../lib/ts/http";
import { Database } from "../../lib/ts/sqlite";
import { billing } from "./server";

const handler = billing(new Database(process.env.TURNSTILE_DB ?? ""), () => new Date());
serve(handler, Number(process.env.PORT ?? 0)).then(({ url }) => console.log(url));
