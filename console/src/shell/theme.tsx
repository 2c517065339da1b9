import {
  createTheme,
  type CSSVariablesResolver,
  darken,
  DEFAULT_THEME,
  lighten,
  luminance,
  type MantineColorsTuple,
  MantineProvider,
  type MantineThemeOverride,
} from '@mantine/core';
import { useNotifications } from '@mantine/notifications';
import { type ReactNode, useMemo } from 'react';
import { onDemand } from '../ui/on-demand';

const DEFAULT_ACCENT = '#4353d9';
/** White text on a colour no brighter than this has a contrast above 4.5. */
const READABLE_LUMINANCE = 0.16;
const DARK: MantineColorsTuple = [
  '#e3e5ea',
  '#c3c7d0',
  '#a0a6b3',
  '#7b8190',
  '#363a45',
  '#2a2d36',
  '#20232b',
  '#17191f',
  '#121419',
  '#0d0e12',
];

const TINTED = ['accent', 'red', 'green', 'teal', 'blue', 'yellow', 'orange', 'gray'];

/** A title may hold a long name, which must not push the close button out of view. */
const DIALOG_TITLE = { fontWeight: 650, lineHeight: 1.25, overflowWrap: 'anywhere' };

/** Ten shades around a colour, darkened first if white could not be read on it. */
function shadesOf(color: string): MantineColorsTuple {
  let base = color;
  while (luminance(base) > READABLE_LUMINANCE) base = darken(base, 0.04);
  const tints = [0.94, 0.88, 0.74, 0.6, 0.48, 0.24].map((amount) => lighten(color, amount));
  return [...tints, base, ...[0.1, 0.2, 0.3].map((amount) => darken(base, amount))] as unknown as MantineColorsTuple;
}

function themeOf(accent: string): MantineThemeOverride {
  return createTheme({
    primaryColor: 'accent',
    primaryShade: 6,
    colors: {
      accent: shadesOf(accent),
      dark: DARK,
      // Mantine's own shades of these are too pale for text.
      red: shadesOf('#d92d20'),
      green: shadesOf('#12924f'),
      teal: shadesOf('#0e9384'),
      blue: shadesOf('#1570ef'),
      yellow: shadesOf('#e59500'),
      orange: shadesOf('#e8590c'),
    },
    defaultRadius: 'md',
    respectReducedMotion: true,
    cursorType: 'pointer',
    headings: {
      fontWeight: '650',
      sizes: { h1: { fontSize: '1.45rem' }, h2: { fontSize: '1.05rem' }, h3: { fontSize: '0.9rem' } },
    },
    components: {
      Badge: { defaultProps: { variant: 'light', radius: 'sm', tt: 'none', fw: 600 } },
      Modal: {
        defaultProps: { centered: true, closeButtonProps: { 'aria-label': 'Close' } },
        styles: { title: DIALOG_TITLE },
      },
      Drawer: {
        defaultProps: { position: 'right', closeButtonProps: { 'aria-label': 'Close' } },
        styles: { title: DIALOG_TITLE },
      },
      Menu: { defaultProps: { shadow: 'md', withInitialFocusPlaceholder: false } },
      Notification: { defaultProps: { closeButtonProps: { 'aria-label': 'Dismiss' } } },
    },
  });
}

const readableText: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    '--mantine-color-text': '#1a1d26',
    '--mantine-color-dimmed': '#5c6370',
    '--mantine-color-placeholder': '#6d7480',
    '--mantine-color-default-border': DEFAULT_THEME.colors.gray[3],
  },
  dark: {
    ...Object.fromEntries(
      TINTED.map((name) => [
        `--mantine-color-${name}-light`,
        `color-mix(in srgb, var(--mantine-color-${name}-5) 19%, ${DARK[7]})`,
      ]),
    ),
    '--mantine-color-placeholder': '#9096a3',
    '--mantine-color-error': 'var(--mantine-color-red-4)',
  },
});

const Notices = onDemand(() => import('./notices'), null);

function NoticesOnDemand(): ReactNode {
  // At the foot, a notice would cover a chat's Send and a form's Save.
  return useNotifications().notifications.length > 0 && <Notices position="top-center" />;
}

export function Themed({ accent, children }: { accent?: string | null; children: ReactNode }): ReactNode {
  const theme = useMemo(() => themeOf(accent ?? DEFAULT_ACCENT), [accent]);
  return (
    <MantineProvider theme={theme} defaultColorScheme="auto" cssVariablesResolver={readableText}>
      <NoticesOnDemand />
      {children}
    </MantineProvider>
  );
}
