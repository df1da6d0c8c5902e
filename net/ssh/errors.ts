import { SiteError } from "../../model/errors";

/** No SSH server answered, or it stopped answering. */
export class Unreachable extends SiteError {
  constructor(address: string, cause: string) {
    super(
      `Cannot reach ${address} over SSH: ${cause}.`,
      "Check that the host is running, and that this machine has a route to it that no firewall blocks.",
    );
  }
}

const PIN_AGAIN = "If the host was reinstalled, check the new key on its console, and set bootHost.hostKey to it.";

/** The server is not the one that was pinned. No credential was offered to it. */
export class HostKeyMismatch extends SiteError {
  constructor(address: string, pinned: string, seen: string, remedy: string = PIN_AGAIN) {
    super(
      `${address} presented the SSH host key ${seen}, but ${pinned} is pinned.`,
      `Another machine may be using this address. ${remedy}`,
    );
  }
}

export class LoginRefused extends SiteError {
  constructor(address: string, user: string, tried: string) {
    super(
      `${address} refused the SSH login of ${user} (tried: ${tried}).`,
      `Add your public key to the authorized_keys of ${user} on that host, or load the right key with ssh-add.`,
    );
  }
}
