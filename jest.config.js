module.exports = {
  testEnvironment: "node",
  roots: ["<rootDir>/__tests__"],
  testMatch: ["**/*.test.ts"],
  testPathIgnorePatterns: ["<rootDir>/__tests__/(wire|package)/", "\\.long\\.test\\.ts$"],
  // @exodus/bytes ships only ES modules, which Node can require and Jest cannot.
  transformIgnorePatterns: ["/node_modules/(?!@exodus/bytes/)"],
  transform: {
    "\\.ts$|/@exodus/bytes/.+\\.js$": ["@swc/jest", { jsc: { target: "es2022", parser: { syntax: "typescript" } } }],
  },
  // Jest would leave one core idle, and the tests mostly wait for Terraform.
  maxWorkers: "100%",
  testTimeout: 480_000,
};
