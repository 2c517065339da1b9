import '@xyflow/react/style.css';
import { NativeSelect, useComputedColorScheme } from '@mantine/core';
import { shallowEqual, useElementSize } from '@mantine/hooks';
import {
  Background,
  Controls,
  type Edge,
  type EdgeProps,
  Panel,
  Position,
  ReactFlow,
  useReactFlow,
  type Viewport,
} from '@xyflow/react';
import { type ReactNode, useEffect, useMemo, useRef } from 'react';
import classes from './graph.module.css';
import { type Box, cardHeight, layOut, type Layout, type Line, type Point } from './layout';
import { type GraphProps, stepName } from './model';
import { StepNode, type StepNodeType } from './step-node';

type LineEdge = Edge<{ line: Line; isIdle: boolean; isNear: boolean }>;

interface Size {
  width: number;
  height: number;
}

const MARGIN = 28;
/** In a frame narrower than this, the legend and the picker would cover the first node. */
const NARROW_FRAME = 520;
const PANEL_HEIGHT = 56;
/** A graph that fits only below this zoom opens at its selected node instead. */
const READABLE_ZOOM = 0.62;
const CLOSE_ZOOM = 0.85;

function LineView({ data }: EdgeProps<LineEdge>): ReactNode {
  if (!data) return null;
  const { points, kind } = data.line;
  const curves = points.map(({ x, y }, index) => {
    const from = points[index - 1];
    return from ? `C${from.x} ${(from.y + y) / 2} ${x} ${(from.y + y) / 2} ${x} ${y}` : `M${x} ${y}`;
  });
  const tip = points.at(-1) as Point;
  return (
    <g
      className={classes.line}
      data-kind={kind}
      data-idle={data.isIdle || undefined}
      data-near={data.isNear || undefined}
    >
      <path d={curves.join('')} />
      <circle cx={tip.x} cy={tip.y - 2} r={3} />
    </g>
  );
}

const NODE_TYPES = { step: StepNode };
const EDGE_TYPES = { line: LineView };

/** A block may be higher than the frame, and its name is at its head. */
function cardCentre({ node, x, y, height }: Box): Point {
  return node.type === 'block' ? { x, y: y - (height - cardHeight(node)) / 2 } : { x, y };
}

function firstView({ boxes, width, height }: Layout, frame: Size, selected?: string): Viewport {
  const head = frame.width < NARROW_FRAME ? PANEL_HEIGHT : MARGIN;
  const fit = Math.min(1, (frame.width - 2 * MARGIN) / width, (frame.height - head - MARGIN) / height);
  if (fit >= READABLE_ZOOM)
    return { x: (frame.width - width * fit) / 2, y: (frame.height + head - MARGIN - height * fit) / 2, zoom: fit };
  const { x, y } = cardCentre(boxes.find(({ node }) => node.id === selected) ?? (boxes[1] as Box));
  const lowest = frame.height - MARGIN - height * CLOSE_ZOOM;
  const top = Math.min(head, Math.max(lowest, frame.height / 2 - y * CLOSE_ZOOM));
  return { x: frame.width / 2 - x * CLOSE_ZOOM, y: top, zoom: CLOSE_ZOOM };
}

/** Places the graph anew when it or its frame changes. One that the person has moved keeps its middle in a new frame. */
function Recentre({ layout, frame, selected }: { layout: Layout; frame: Size; selected?: string }): null {
  const { getViewport, setViewport } = useReactFlow();
  const last = useRef({ layout, frame, view: firstView(layout, frame, selected) });
  useEffect(() => {
    const before = last.current;
    const [wider, higher] = [frame.width - before.frame.width, frame.height - before.frame.height];
    if (layout === before.layout && wider === 0 && higher === 0) return;
    const now = getViewport();
    const view = firstView(layout, frame, selected);
    const wasMoved = layout === before.layout && !shallowEqual(now, before.view);
    last.current = { layout, frame, view };
    void setViewport(wasMoved ? { ...now, x: now.x + wider / 2, y: now.y + higher / 2 } : view);
  });
  return null;
}

/** Reaches the nodes that are out of view, by keyboard too. */
function StepPicker({
  boxes,
  selected,
  onSelect,
}: { boxes: Box[] } & Pick<GraphProps, 'selected' | 'onSelect'>): ReactNode {
  const { setCenter } = useReactFlow();
  const goTo = (id: string): void => {
    const { x, y } = cardCentre(boxes.find(({ node }) => node.id === id) as Box);
    void setCenter(x, y, { zoom: CLOSE_ZOOM });
    onSelect(id);
  };
  return (
    <NativeSelect
      aria-label="Go to a step"
      size="xs"
      w={150}
      value={selected ?? ''}
      onChange={({ target }) => goTo(target.value)}
    >
      <option value="" disabled>
        Go to a step
      </option>
      {boxes.map(({ node: { id } }) => (
        <option key={id} value={id}>
          {stepName(id)}
        </option>
      ))}
    </NativeSelect>
  );
}

export default function Canvas({ graph, marks, selected, onSelect }: GraphProps): ReactNode {
  const { ref, ...frame } = useElementSize();
  const colorMode = useComputedColorScheme();
  const layout = useMemo(() => layOut(graph), [graph]);
  const nodes = useMemo(
    () =>
      layout.boxes.map(({ node, x, y, width, height }): StepNodeType => ({
        id: node.id,
        type: 'step',
        position: { x: x - width / 2, y: y - height / 2 },
        data: { node, mark: marks.get(node.id) ?? {}, isSelected: node.id === selected },
        // Given its size and handles, React Flow need not draw a node to measure it.
        width,
        height,
        measured: { width, height },
        handles: [
          { type: 'target', position: Position.Top, x: width / 2, y: 0 },
          { type: 'source', position: Position.Bottom, x: width / 2, y: height },
        ],
      })),
    [layout, marks, selected],
  );
  const edges = useMemo(() => {
    const isIdle = (id: string): boolean => ['skipped', 'not_run', 'pending'].includes(marks.get(id)?.status ?? '');
    return layout.lines.map((line): LineEdge => {
      const { source, target } = line;
      const data = {
        line,
        isIdle: isIdle(source) || isIdle(target),
        isNear: source === selected || target === selected,
      };
      return { id: `${source} ${target}`, type: 'line', source, target, data };
    });
  }, [layout, marks, selected]);

  return (
    <div ref={ref} className={classes.canvas}>
      {frame.width > 0 && (
        <ReactFlow
          aria-label="Graph"
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          forceColorMode={colorMode}
          defaultViewport={firstView(layout, frame, selected)}
          minZoom={0.1}
          onlyRenderVisibleElements
          panOnScroll
          nodesDraggable={false}
          nodesConnectable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          elementsSelectable={false}
          panActivationKeyCode={null}
          onNodeClick={(_, { id }) => onSelect(id)}
        >
          <Recentre layout={layout} frame={frame} selected={selected} />
          <Background gap={20} />
          <Controls showInteractive={false} />
          <Panel position="top-left" className={classes.legend}>
            <span data-kind="data">Data</span>
            <span data-kind="order">Order</span>
          </Panel>
          <Panel position="top-right">
            <StepPicker boxes={layout.boxes} selected={selected} onSelect={onSelect} />
          </Panel>
        </ReactFlow>
      )}
    </div>
  );
}
