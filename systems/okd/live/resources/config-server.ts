import { HttpClient } from "../../../../net/http";
import { poll } from "../../../../net/retry";
import { failedWait } from "../../../../operations/diagnosis";
import { requireUnexpired } from "../../../../operations/guards/control-plane";
import type { Resource } from "../../../../provider/protocol/types";
import { type Session, known } from "../../../../provider/session";
import { configServer } from "../../attributes";

const PROBE_MS = 3000;

/** The probe sends no secret and trusts no content, so the certificate does not matter. */
async function answers(url: URL): Promise<boolean> {
  const client = new HttpClient(url, { trust: { insecure: true } });
  const reply = await client.send(url.pathname, { timeoutMs: PROBE_MS }).catch(() => undefined);
  return reply !== undefined && reply.status < 500;
}

/** Port 22623 is closed to other networks. Bootstrap starts its API later than that server, so the API counts too. */
async function isServing(address: string): Promise<boolean> {
  const urls = [`https://${address}:22623/healthz`, `https://${address}:6443/readyz`];
  return (await Promise.all(urls.map((url) => answers(new URL(url))))).includes(true);
}

/** A machine that waits for its config does not renew its DHCP lease, so none starts before there is a config to get. */
export const configServerResource: Resource<typeof configServer.attributes, Session> = {
  declaration: configServer,
  async create(planned, context) {
    const minutes = known(context.provider.cluster(planned.cluster)).minutes.config_server;
    const look = async (): Promise<true | undefined> => {
      if (await isServing(planned.api_address)) return true;
      requireUnexpired(planned.boot_deadline, "waiting cannot help");
      return undefined;
    };
    if (await poll(look, minutes * 60_000, context.signal)) return planned;
    const missing = `bootstrap does not answer at ${planned.api_address}:22623, so the control plane's VMs are not started`;
    throw await failedWait(planned, context, { missing, minutes, limit: "configServerMinutes" });
  },
};
