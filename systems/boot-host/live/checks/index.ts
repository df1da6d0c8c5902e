import type { Checks } from "../../../../checks/check";
import type { BOOT_RULES } from "../../../../model/rules/live-catalog";
import { ageingIgnition, earlyIgnition, expiredIgnition } from "./certificates";
import { bootScript, bootstrapIgnExposed, imageCheck, missingBootImage, wrongIgnition } from "./files";
import { bootServerDown, bootServerLogin } from "./server";

export const bootChecks: Checks<typeof BOOT_RULES> = {
  "expired-ignition": expiredIgnition,
  "early-ignition": earlyIgnition,
  "ageing-ignition": ageingIgnition,
  "boot-server-down": bootServerDown,
  "boot-server-login": bootServerLogin,
  "boot-script": bootScript,
  "missing-boot-image": missingBootImage,
  "corrupt-kernel": imageCheck("kernel"),
  "corrupt-initramfs": imageCheck("initramfs"),
  "corrupt-rootfs": imageCheck("rootfs"),
  "wrong-ignition": wrongIgnition,
  "bootstrap-ign-exposed": bootstrapIgnExposed,
};
