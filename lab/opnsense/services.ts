import { FILE_HEADERS_ONLY, createTwoFilesPatch } from "diff";
import { setTimeout as sleep } from "node:timers/promises";
import type { Daemon } from "../daemons";
import { command, page, type Route } from "./api";
import { renderDnsmasq } from "./render/dnsmasq";
import { renderHaproxy } from "./render/haproxy";
import { renderKea } from "./render/kea";
import { renderUnbound } from "./render/unbound";
import type { SettingsName, State } from "./state";

const RENDERERS = { unbound: renderUnbound, haproxy: renderHaproxy, dnsmasq: renderDnsmasq, kea: renderKea };
const WIDGET = { caption_restart: "Restart", caption_start: "Start", caption_stop: "Stop" };

/** A daemon and its files. A real program, when one is given, runs beside the simulated one and has the last word. */
export class Service {
  /** The file that the daemon was last started on. */
  live = "";
  starts = 0;
  /** Why the next start is to fail. */
  nextFault?: string;
  /** Newest first. */
  private readonly errors: { line: string }[] = [];

  constructor(
    private readonly name: SettingsName,
    protected readonly state: State,
    private readonly simulated: Daemon & { readonly fault?: string },
    private readonly real: Daemon | undefined,
    private readonly delayMs: number,
  ) {}

  get enabled(): boolean {
    const settings = this.state.settings[this.name];
    return (settings["general.enabled"] ?? settings.enable) === "1";
  }

  get daemon(): Daemon {
    return this.real ?? this.simulated;
  }

  render(): string {
    return RENDERERS[this.name](this.state);
  }

  async boot(): Promise<void> {
    if (this.enabled) await this.launch(this.render());
  }

  async reconfigure(): Promise<void> {
    await this.stop();
    if (this.enabled) await this.start(this.render());
  }

  /** Only HAProxy shows a rendered file before it runs on it. */
  async reloadTemplates(): Promise<void> {}

  routes(afterReconfigure?: () => void): Route[] {
    const status = (): string => (this.daemon.running ? "running" : this.enabled ? "stopped" : "disabled");
    return [
      { path: `${this.name}/service/status`, run: () => ({ status: status(), widget: WIDGET }) },
      command(`${this.name}/service/reconfigure`, () => this.reconfigure().then(afterReconfigure)),
    ];
  }

  log(query: Record<string, unknown>): object {
    return page(this.errors, query);
  }

  protected async stop(): Promise<void> {
    await Promise.all([this.simulated.stop(), this.real?.stop()]);
  }

  protected async start(text: string): Promise<void> {
    this.starts += 1;
    if (this.delayMs > 0) await sleep(this.delayMs);
    const ordered = this.nextFault;
    this.nextFault = undefined;
    await (ordered ? this.stop() : this.launch(text));
    const line = ordered ?? this.simulated.fault;
    if (line) this.errors.unshift({ line });
  }

  private async launch(text: string): Promise<void> {
    this.live = text;
    await Promise.all([this.simulated.start(text), this.real?.start(text)]);
  }
}

/** HAProxy renders to a staging file, which replaces the live one only if it passes the syntax check. */
export class HaproxyService extends Service {
  staging = "";

  override async reconfigure(): Promise<void> {
    const fault = await this.stage();
    if (!this.enabled) return this.stop();
    if (fault === undefined) this.live = this.staging;
    await this.start(this.live);
  }

  override async reloadTemplates(): Promise<void> {
    await this.stage();
  }

  override routes(): Route[] {
    return [
      ...super.routes(),
      {
        path: "haproxy/service/configtest",
        run: async () => ({ result: (await this.stage()) ?? "Configuration file is valid\n" }),
      },
      { path: "haproxy/export/config", run: () => ({ response: this.staging }) },
      { path: "haproxy/export/diff", run: () => ({ response: diff(this.live, this.staging) }) },
    ];
  }

  private stage(): Promise<string | undefined> {
    this.staging = this.render();
    return this.daemon.check(this.staging);
  }
}

/** The plugin runs `diff -Naur`, which marks only the lines that differ. */
function diff(live: string, staging: string): string {
  if (live === staging) return "";
  const file = "/usr/local/etc/haproxy.conf";
  return createTwoFilesPatch(file, `${file}.staging`, live, staging, undefined, undefined, {
    context: 3,
    headerOptions: FILE_HEADERS_ONLY,
  });
}
