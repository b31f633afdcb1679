import type { Claims } from "../../gen/ts/token";

const WINDOW_MS = 60_000;

/** Counts each user's requests in fixed windows of a minute. */
export class RateLimit {
  private window = 0;
  private readonly counts = new Map<string, number>();

  constructor(private readonly perMinute: number) {}

  admit(caller: Claims, now: Date): boolean {
    const window = Math.floor(now.getTime() / WINDOW_MS);
    if (window !== this.window) this.counts.clear();
    this.window = window;
    const count = (this.counts.get(caller.user) ?? 0) + 1;
    this.counts.set(caller.user, count);
    return count <= this.perMinute;
  }
}
