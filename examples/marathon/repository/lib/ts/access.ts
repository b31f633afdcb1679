const ROLES = ["viewer", "member", "admin"];

/** Whether the role is at least the needed one. */
export function allows(role: string, needed: string): boolean {
  return ROLES.includes(needed) && ROLES.indexOf(role) >= ROLES.indexOf(needed);
}
