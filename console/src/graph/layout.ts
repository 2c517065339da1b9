import { Graph as Dagre, layout } from '@dagrejs/dagre';
import { END, type Graph, type GraphNode, rulesOf, START } from './model';

export interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are its centre. */
export interface Box extends Point {
  node: GraphNode;
  width: number;
  height: number;
}

export interface Line {
  source: string;
  target: string;
  kind: 'data' | 'order';
  /** From the foot of the source to the head of the target. */
  points: Point[];
}

export interface Layout {
  boxes: Box[];
  lines: Line[];
  width: number;
  height: number;
}

type Link = Omit<Line, 'points'> & { span: number };

const NODE = { width: 236, height: 52, ruleHeight: 24 };
const TERMINAL = { width: 112, height: 32 };
const GAP = 40;
/** Routing costs the layers that a link crosses. Past this many in all, the longest links go round the side. */
const ROUTED_LAYERS = 400;
/** Longer links go round the side too, since making room for them would bend a straight chain. */
const ROUTED_SPAN = 4;

function linksOf(nodes: GraphNode[]): Link[] {
  const layers = new Map([[START, 0]]);
  return nodes.slice(1).flatMap(({ id, takesInput, data, order }) => {
    const links = [
      ...data.map((source) => ({ source, kind: 'data' as const })),
      ...order.map((source) => ({ source, kind: 'order' as const })),
    ];
    if (links.length === 0) links.push({ source: START, kind: takesInput ? 'data' : 'order' });
    const layer = 1 + Math.max(...links.map(({ source }) => layers.get(source) ?? 0));
    layers.set(id, layer);
    return links.map((link) => ({ ...link, target: id, span: layer - (layers.get(link.source) ?? 0) }));
  });
}

/** The shortest links, with at least one into each node so that every node keeps its layer. */
function routable(links: Link[]): Link[] {
  const placed = new Set<string>();
  let layers = 0;
  return links
    .toSorted((a, b) => a.span - b.span)
    .filter(({ target, span }) =>
      placed.has(target) ? span <= ROUTED_SPAN && (layers += span) <= ROUTED_LAYERS : placed.add(target),
    );
}

function sizeOf(node: GraphNode): { width: number; height: number } {
  if (node.id === START || node.id === END) return { ...TERMINAL };
  return { width: NODE.width, height: NODE.height + rulesOf(node).length * NODE.ruleHeight };
}

function roundTheSide(from: Box, to: Box, x: number): Point[] {
  return [
    { x, y: from.y + from.height / 2 + GAP },
    { x, y: to.y - to.height / 2 - GAP },
  ];
}

/** Lays the graph out from top to bottom. */
export function layOut(graph: Graph): Layout {
  const last = graph.nodes.slice(-1).map(({ id }) => id);
  const nodes: GraphNode[] = [
    { id: START, type: 'start', takesInput: false, data: [], order: [] },
    ...graph.nodes,
    { id: END, type: 'end', takesInput: false, data: graph.output, order: graph.output.length > 0 ? [] : last },
  ];
  const links = linksOf(nodes);
  // A prefix keeps an id such as `constructor` apart from the keys of the library's own objects.
  const keyOf = (id: string): string => `#${id}`;
  const dagre = new Dagre().setGraph({ ranksep: GAP, nodesep: 28, edgesep: 14, ranker: 'tight-tree' });
  for (const node of nodes) dagre.setNode(keyOf(node.id), sizeOf(node));
  for (const { source, target, span } of routable(links)) dagre.setEdge(keyOf(source), keyOf(target), { minlen: span });
  layout(dagre);
  const { width, height } = dagre.graph() as { width: number; height: number };

  const boxes = new Map(nodes.map((node) => [node.id, { ...(dagre.node(keyOf(node.id)) as Box), node }]));
  const placed = [...boxes.values()];
  const layerHeights = new Map<number, number>();
  for (const box of placed) layerHeights.set(box.y, Math.max(box.height, layerHeights.get(box.y) ?? 0));
  // A line goes straight down through each layer and turns only between them, so that it crosses no node.
  const throughLayer = ({ x, y }: Point): Point[] => {
    const half = (layerHeights.get(y) ?? 0) / 2;
    return half > 0
      ? [
          { x, y: y - half },
          { x, y: y + half },
        ]
      : [];
  };
  const lines = links.map(({ source, target, kind, span }) => {
    const [from, to] = [boxes.get(source), boxes.get(target)] as [Box, Box];
    const routed = dagre.edge(keyOf(source), keyOf(target)) as { points: Point[] } | undefined;
    const turns =
      routed?.points.slice(1, -1).flatMap(throughLayer) ?? (span > 1 ? roundTheSide(from, to, width + GAP) : []);
    const foot = [{ x: from.x, y: from.y + from.height / 2 }, ...throughLayer(from).slice(1)];
    const head = [...throughLayer(to).slice(0, 1), { x: to.x, y: to.y - to.height / 2 }];
    return { source, target, kind, points: [...foot, ...turns, ...head] };
  });
  return { boxes: placed, lines, width, height };
}
