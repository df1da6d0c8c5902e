/** Doing what an error says. */
import { type Rig, start, succeeded } from "../support/rig";

const ON_STATE = /\S+ -chdir='[^']+' (import '[^']+' \S+|untaint '[^']+')|cp '[^']+' '[^']+'/g;
const ON_PROXMOX = /qm stop (\d+) && qm destroy \1 --purge/g;

/** The commands in an error that mend the state, exactly as printed. */
export const commandsIn = (text: string): string[] => [...new Set(text.match(ON_STATE))];

/** The commands in an error that delete a VM, to start over. */
export const deletionsIn = (text: string): string[] => [...new Set(text.match(ON_PROXMOX))];

/** Pastes a command into a shell, in another folder than the stack's. */
export async function follow({ lab, env }: Rig, command: string): Promise<void> {
  succeeded(await start("sh", ["-c", command], env, lab.dir).done);
}
