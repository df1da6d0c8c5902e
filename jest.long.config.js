// These scenarios are apart from `npm test`, so that it stays quick enough to run often.
module.exports = {
  ...require("./jest.config.js"),
  testMatch: ["**/*.long.test.ts"],
  testPathIgnorePatterns: [],
};
