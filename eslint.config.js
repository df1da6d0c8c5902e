const js = require("@eslint/js");
const { defineConfig } = require("eslint/config");
const ts = require("typescript-eslint");

module.exports = defineConfig(
  { ignores: ["dist", ".tools", "cdktf.out", "coverage"] },
  js.configs.recommended,
  {
    files: ["**/*.js"],
    languageOptions: { sourceType: "commonjs", globals: { process: "readonly", __dirname: "readonly" } },
  },
  { files: ["__tests__/**/*.ts", "examples/**/*.ts"], extends: [ts.configs.recommended] },
  {
    files: ["**/*.ts"],
    ignores: ["__tests__/**", "examples/**"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: __dirname } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-non-null-assertion": "error",
    },
  },
);
