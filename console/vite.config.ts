import { constants } from 'node:zlib';
import { defineConfig, type Plugin } from 'vite';
import { compression, defineAlgorithm } from 'vite-plugin-compression2';

// The highest quality takes ten times as long, which a first `npm start` would feel.
const brotli = defineAlgorithm('brotliCompress', { params: { [constants.BROTLI_PARAM_QUALITY]: 6 } });

/** Each Mantine component brings its own styles, so that a screen loads only those that it uses. */
const componentStyles: Plugin = {
  name: 'mantine-component-styles',
  apply: 'build',
  transform(code, id) {
    const name = /@mantine\/core\/esm\/.*\/(\w+)\.module\.css\.mjs$/.exec(id)?.[1];
    return name && { code: `${code}\nimport '@mantine/core/styles/${name}.layer.css';`, map: null };
  },
};

export default defineConfig({
  plugins: [componentStyles, compression({ algorithms: ['gzip', brotli], include: /\.(js|css|svg)$/ })],
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    // The first browsers with light-dark(), which is left as it is written.
    target: ['chrome123', 'firefox120', 'safari17.5'],
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    rolldownOptions: {
      checks: { moduleLevelDirective: false, pluginTimings: false },
      // One file for the shell compresses better than the dozens that the screens would split it into.
      output: { codeSplitting: { groups: [{ name: 'shell', tags: ['$initial'] }] } },
    },
    chunkSizeWarningLimit: 800,
  },
  server: { proxy: { '/api': { target: `http://127.0.0.1:${process.env.PORT ?? 3000}`, changeOrigin: false } } },
});
