import {
  BookOpen,
  Bot,
  Braces,
  ChartColumn,
  Cpu,
  FolderKanban,
  HardDrive,
  Inbox,
  KeyRound,
  ListChecks,
  LogIn,
  type LucideIcon,
  Palette,
  Plug,
  ScrollText,
  Server,
  ShieldCheck,
  Users,
  UsersRound,
  Variable,
  Workflow,
} from 'lucide-react';
import type { Role } from './session';

interface Destination {
  label: string;
  path: string;
  icon: LucideIcon;
  /** Lower roles do not see the link, and are refused every URL under its path. */
  role?: Role;
}

export const NAVIGATION: { heading?: string; destinations: Destination[] }[] = [
  {
    destinations: [
      { label: 'Inbox', path: '/inbox', icon: Inbox },
      { label: 'Automations', path: '/automations', icon: Workflow },
      { label: 'Runs', path: '/runs', icon: ListChecks },
      { label: 'Metrics', path: '/run-metrics', icon: ChartColumn },
      { label: 'Agents', path: '/agents', icon: Bot },
      { label: 'Projects', path: '/projects', icon: FolderKanban },
      { label: 'Knowledge', path: '/knowledge', icon: BookOpen },
    ],
  },
  {
    heading: 'Settings',
    destinations: [
      { label: 'API and MCP', path: '/settings/api', icon: Plug },
      { label: 'APIs', path: '/settings/apis', icon: Braces, role: 'developer' },
      { label: 'MCP servers', path: '/settings/mcp-servers', icon: Server, role: 'developer' },
      { label: 'Providers', path: '/settings/providers', icon: Cpu, role: 'developer' },
      { label: 'Credentials', path: '/settings/credentials', icon: KeyRound, role: 'developer' },
      { label: 'Variables', path: '/settings/variables', icon: Variable, role: 'developer' },
      { label: 'Members', path: '/settings/members', icon: Users },
      { label: 'Teams', path: '/settings/teams', icon: UsersRound },
      { label: 'Single sign-on', path: '/settings/single-sign-on', icon: LogIn, role: 'admin' },
      { label: 'Policies', path: '/settings/policies', icon: ShieldCheck, role: 'admin' },
      { label: 'Branding', path: '/settings/branding', icon: Palette, role: 'admin' },
      { label: 'Deployment', path: '/settings/deployment', icon: HardDrive, role: 'admin' },
      { label: 'Audit log', path: '/audit', icon: ScrollText, role: 'admin' },
    ],
  },
];

export function destinationAt(pathname: string): Destination | undefined {
  const destinations = NAVIGATION.flatMap((group) => group.destinations);
  return destinations.find(({ path }) => `${pathname.toLowerCase()}/`.startsWith(`${path}/`));
}
