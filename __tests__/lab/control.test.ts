import { parseDurationMs } from "../../cli/lab-orders";
import { sendOrder } from "../../lab/control";
import { okdSite } from "../support/rig";
import { DAY } from "../support/world";
import { startLab, stopLabs, withoutOpnsense } from "./by-hand";

afterEach(stopLabs);

test("a command inside a lab moves its clock and breaks it, and says why it cannot", async () => {
  const lab = await startLab(withoutOpnsense("single-node"));
  const ran = await okdSite(["lab", "--advance", "45d", "--inject", "host-offline"], lab.env);
  expect(ran).toMatchObject({ status: 0, text: expect.stringContaining("The lab's clock now reads") });
  expect(Math.round((lab.clock.now().getTime() - Date.now()) / DAY)).toBe(45);
  expect([...lab.proxmox.hosts.values()].map(({ online }) => online)).toEqual([false]);

  await expect(sendOrder({ inject: "nonsense" }, lab.env)).rejects.toThrow("no fault named nonsense");
  await expect(sendOrder({ inject: "dhcp-without-api" }, lab.env)).rejects.toThrow("--fault dhcp-without-api");
  await expect(sendOrder({ advanceMs: 1 }, {})).rejects.toThrow("only inside a running lab");
  await lab.stop();
  await expect(sendOrder({ advanceMs: 1 }, lab.env)).rejects.toThrow("has ended");
});

test.each(["45", "d", "-1d", "0d", "45 days", "1e9y", "101y", ""])("%j is no duration", (text) => {
  expect(() => parseDurationMs(text)).toThrow("such as 45d");
});
