// Builds a GE graph of one ball query, and runs it on card 0. docs/graphs.md says how to build this.
// It has been compiled, but never run.
#include <cstdio>
#include <map>
#include <vector>

#include "ge/ge_api.h"
#include "geomops_graph.h"
#include "graph/operator_factory.h"

namespace {

using Options = std::map<ge::AscendString, ge::AscendString>;
constexpr int64_t kSamples = 3;

template <typename T>
ge::Tensor MakeTensor(const std::vector<int64_t>& shape, ge::DataType type, const std::vector<T>& values) {
  const ge::TensorDesc description(ge::Shape(shape), ge::FORMAT_ND, type);
  return {description, reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(T)};
}

// A Data node stands for one of the tensors that the graph is run with.
ge::Operator MakeInput(const char* name, int64_t index, const ge::Tensor& tensor) {
  ge::Operator node = ge::OperatorFactory::CreateOperator(name, "Data");
  node.SetAttr("index", index);
  node.UpdateInputDesc("x", tensor.GetTensorDesc());
  node.UpdateOutputDesc("y", tensor.GetTensorDesc());
  return node;
}

bool Run(const Options& options) {
  const std::vector<ge::Tensor> inputs = {
      MakeTensor<float>({3, 4}, ge::DT_FLOAT, {0, 5, 0.5, 9, /* y */ 0, 0, 0, 0, /* z */ 0, 0, 0, 0}),
      MakeTensor<float>({2, 3}, ge::DT_FLOAT, {0, 0, 0, 5, 0, 0}),
      MakeTensor<int32_t>({1}, ge::DT_INT32, {4}),
      MakeTensor<int32_t>({1}, ge::DT_INT32, {2}),
  };
  std::vector<ge::Operator> nodes = {MakeInput("points", 0, inputs[0]), MakeInput("centers", 1, inputs[1]),
                                     MakeInput("point_counts", 2, inputs[2]), MakeInput("center_counts", 3, inputs[3])};
  ge::op::GeomStackBallQuery query("query");
  query.set_input_xyz(nodes[0]).set_input_center_xyz(nodes[1]);
  query.set_input_xyz_batch_cnt(nodes[2]).set_input_center_xyz_batch_cnt(nodes[3]);
  query.set_attr_max_radius(1).set_attr_sample_num(kSamples);

  ge::Graph graph("ball_query");
  graph.SetInputs(nodes).SetOutputs(std::vector<ge::Operator>{query});
  ge::Session session(options);
  std::vector<ge::Tensor> outputs;
  if (session.AddGraph(0, graph) != ge::SUCCESS || session.RunGraph(0, inputs, outputs) != ge::SUCCESS) return false;

  // The rows should be 0 2 0 and 1 1 1.
  const auto* indices = reinterpret_cast<const int32_t*>(outputs.at(0).GetData());
  for (int64_t i = 0; i < 2 * kSamples; ++i) std::printf("%d%c", indices[i], (i + 1) % kSamples == 0 ? '\n' : ' ');
  return true;
}

}  // namespace

int main() {
  const Options options = {{"ge.exec.deviceId", "0"}, {"ge.graphRunMode", "0"}};
  const bool succeeded = ge::GEInitialize(options) == ge::SUCCESS && Run(options);
  if (!succeeded) std::fprintf(stderr, "GE failed; CANN's log says why\n");
  ge::GEFinalize();
  return succeeded ? 0 : 1;
}
