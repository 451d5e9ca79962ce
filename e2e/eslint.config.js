import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["e2e/test-results", "e2e/playwright-report"] },
  js.configs.recommended,
  ...typescript.configs.recommended,
  { files: ["public/**"], languageOptions: { globals: globals.browser } },
  // Playwright reads a fixture's needs from this pattern, even when there are none.
  { rules: { "no-empty-pattern": ["error", { allowObjectPatternsAsParameters: true }] } },
];
