import { createHmac } from "node:crypto";

/** The secret that signs tokens. */
export class Ring {
  constructor(private readonly secret: string) {
    if (secret.length < 8) throw new Error("the secret needs 8 characters or more");
  }

  /** How a service gets its ring at start-up. */
  static fromEnvironment(): Ring {
    return new Ring(process.env.TURNSTILE_SECRET ?? "");
  }

  /** The HMAC-SHA256 of the text, in base64url. */
  mac(text: string): string {
    return createHmac("sha256", this.secret).update(text).digest("base64url");
  }
}
