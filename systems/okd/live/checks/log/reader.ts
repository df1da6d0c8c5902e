/** This module fetches a node's journal over SSH. It runs one command, which only reads. */
import type { Survey } from "../../../../../checks/survey";
import { briefSsh, probePort } from "../../../../../checks/survey/probes";
import { listKnownSecrets } from "../../../../../checks/survey/secrets";
import { excerpt } from "../../../../../checks/words";
import { SiteError, describeCause } from "../../../../../model/errors";
import { hideSecrets } from "../../../../../model/hide-secrets";
import { MINUTE_MS } from "../../../../../model/time";
import { LoginRefused } from "../../../../../net/ssh";
import { type Started, bootstrapEnd } from "../questions";
import { type Triage, triage } from ".";

const [MOST_LINES, MOST_BYTES] = [50_000, 16 * 2 ** 20];
/**
 * The newest lines come first, so that a journal which is cut loses its oldest. Times count from the boot, so they hold
 * without the first line and whatever the node's clock says.
 */
const COMMAND = ["journalctl", "-b", "-q", "--no-pager", "-r", "-n", `${MOST_LINES}`, "-o", "short-monotonic"];
/** A reader logs in to a node at most once in this time, whether or not that succeeds. */
const KEPT_MS = 3 * MINUTE_MS;

/** A reading is a sorted journal, or the reason why there is none, with its remedy. */
export type Reading = { readonly log: Triage } | { readonly failure: string };

export interface JournalReaderProps {
  /** @default - the SSH agent, then ~/.ssh/id_* */
  readonly keyFile?: string;
  /** If this is true, the nodes that are not Ready are read even while their wait is normal. */
  readonly isForReport?: boolean;
}

export class JournalReader {
  private readonly kept = new Map<string, { readonly at: number; readonly reading: Promise<Reading> }>();

  constructor(readonly props: JournalReaderProps = {}) {}

  read(survey: Survey, node: Started): Promise<Reading> {
    const last = this.kept.get(node.fqdn);
    // A node that was started since then has another journal.
    if (last && last.at >= node.startedAt && survey.now() - last.at < KEPT_MS) return last.reading;
    const reading = this.sort(survey, node);
    this.kept.set(node.fqdn, { at: survey.now(), reading });
    return reading;
  }

  private async sort(survey: Survey, node: Started): Promise<Reading> {
    const secrets = await survey.ask(listKnownSecrets);
    try {
      const lines = await this.fetch(survey, node);
      // When in doubt, no remedy may suggest starting over.
      const isInstalling = (await survey.deployment()).install?.bootstrapping === true;
      const hasControlPlane = !isInstalling || (await survey.ask(bootstrapEnd).catch(() => 0)) !== undefined;
      const origin = { node: node.name, isBootstrap: node.role === "bootstrap", hasControlPlane, secrets };
      return { log: await triage(lines, [], origin) };
    } catch (error) {
      const cause = excerpt(hideSecrets(describeCause(error), secrets)).replace(/\.?$/, ".");
      return { failure: `The journal of ${node.name} was not read: ${cause} ${findRemedy(error)}` };
    }
  }

  private async fetch({ probeMs }: Survey, { ip }: Started): Promise<string[]> {
    // A node that is down is given up sooner than one that is sending its journal.
    const { outcome, cause } = await probePort(ip, 22, probeMs);
    if (outcome !== "open") throw new Error(`${ip} does not answer SSH (${cause})`);
    // A node makes its host key at its first boot, so there is none to pin. The node is sent no secret.
    const target = { host: ip, port: 22, user: "core", keyFile: this.props.keyFile };
    const { code, stdout, stderr, isCut } = await briefSsh(
      target,
      (session) => session.runBounded(COMMAND, MOST_BYTES),
      7 * probeMs,
    );
    const lines = stdout.split("\n").slice(0, isCut ? -1 : undefined);
    if ((code === 0 || isCut) && lines.some((line) => line.trim() !== "")) return lines.reverse();
    throw new SiteError(
      code === 0 || isCut ? "journalctl printed no line" : `journalctl failed with status ${code}: ${stderr}`,
      `Try \`ssh core@${ip} sudo journalctl -b | okd-site status --log -\`.`,
    );
  }
}

function findRemedy(error: unknown): string {
  if (error instanceof LoginRefused)
    return "Load the private half of the site's sshKey with ssh-add, or give `okd-site status` --ssh-key FILE.";
  if (error instanceof SiteError) return error.remedy;
  return "A node runs sshd only once it has its whole Ignition config. Read its console, and see that this machine may reach its port 22.";
}
