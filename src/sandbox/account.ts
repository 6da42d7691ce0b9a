/** How an agent CLI is paid for and what it keeps on disk, whichever way it is started. */
export interface Account {
  /** The variables that hold its own key, the preferred one first. */
  keys: string[];
  /** Where it keeps a login. */
  logins: string[];
  /** The command that logs in. */
  login: string;
  /** Folders that it has to write. */
  state: string[];
  /** What in those would steer the owner's own sessions. A folder ends in a slash. */
  settings: string[];
}
