export * from "./access";
export * from "./layout";
export * from "./nginx";
export * from "./set-up";
export { REBUILD, type SetUpStep } from "./steps";
