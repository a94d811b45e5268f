#include "tests/c/reference.h"

#include <algorithm>
#include <cmath>

#include "tests/c/harness.h"

namespace {

struct Box {
  float x0, y0, x1, y1;
};

float Min(float a, float b) { return std::isnan(a) || a < b ? a : b; }
float Max(float a, float b) { return std::isnan(a) || a > b ? a : b; }

Box BoxAt(const Tensor& boxes, int64_t index) {
  return {boxes.Float(4 * index), boxes.Float(4 * index + 1), boxes.Float(4 * index + 2), boxes.Float(4 * index + 3)};
}

float Overlap(const Box& a, const Box& b, float eps, bool overSecond) {
  const auto area = [eps](const Box& box) { return ((box.x1 - box.x0) + eps) * ((box.y1 - box.y0) + eps); };
  const float width = Max((Min(a.x1, b.x1) + eps) - Max(a.x0, b.x0), 0);
  const float height = Max((Min(a.y1, b.y1) + eps) - Max(a.y0, b.y0), 0);
  const float shared = width * height;
  return shared / (overSecond ? area(b) : (area(a) + area(b)) - shared);
}

void Iou(Call& call, const Tensors& actual) {
  Tensor& overlap = call["overlap"];
  for (int64_t element = 0; element < overlap.Count(); ++element) {
    const int64_t row = element / overlap.shape[1];
    const int64_t column = call.aligned ? row : element % overlap.shape[1];
    const float value =
        Overlap(BoxAt(call["bBoxes"], row), BoxAt(call["gtBoxes"], column), call.eps, call.mode == "iof");
    overlap.SetFloat(element, value);
    if (std::isnan(value) && std::isnan(actual.at("overlap").Float(element))) {
      overlap.CopyElement(element, actual.at("overlap"));  // any NaN will do
    }
  }
}

// Where each batch starts, and where the last ends.
Dims Boundaries(const Tensor& counts, int64_t total) {
  Dims boundaries = {0};
  for (const int64_t count : counts.Integers()) {
    boundaries.push_back(boundaries.back() + std::clamp<int64_t>(count, 0, total - boundaries.back()));
  }
  return boundaries;
}

void BallQuery(Call& call) {
  const Tensor& xyz = call["xyz"];
  const Tensor& centers = call["centerXyz"];
  const Dims pointStarts = Boundaries(call["xyzBatchCnt"], xyz.shape[1]);
  const Dims centerStarts = Boundaries(call["centerXyzBatchCnt"], centers.shape[0]);
  const auto radius = static_cast<float>(call.radius);
  const auto hollow = static_cast<float>(call.minRadius.value_or(0));
  for (int64_t center = 0; center < centers.shape[0]; ++center) {
    const auto square = [&](int64_t point, int64_t axis) {
      const float difference = centers.Float(3 * center + axis) - xyz.Float(axis * xyz.shape[1] + point);
      return difference * difference;
    };
    Dims hits;
    for (size_t batch = 0; batch + 1 < centerStarts.size(); ++batch) {
      if (center < centerStarts[batch] || center >= centerStarts[batch + 1]) continue;
      for (int64_t point = pointStarts[batch]; point < pointStarts[batch + 1]; ++point) {
        const float distance = (square(point, 0) + square(point, 1)) + square(point, 2);
        if (distance > 0 && distance < hollow * hollow) continue;
        if (distance < radius * radius) hits.push_back(point - pointStarts[batch]);
      }
    }
    if (hits.empty()) hits.push_back(-1);
    hits.resize(call.sampleNum, std::max<int64_t>(hits[0], 0));
    for (int64_t k = 0; k < call.sampleNum; ++k) call["out"].SetInteger(center * call.sampleNum + k, hits[k]);
  }
}

Box Corners(const Call& call, int64_t index) {
  const Box raw = BoxAt(call["boxes"], index);
  if (call.entry == Entry::kLabelledNms) return raw;
  if (call.centerPointBox == 1)
    return {raw.x0 - raw.x1 / 2, raw.y0 - raw.y1 / 2, raw.x0 + raw.x1 / 2, raw.y0 + raw.y1 / 2};
  return {Min(raw.x0, raw.x1), Min(raw.y0, raw.y1), Max(raw.x0, raw.x1), Max(raw.y0, raw.y1)};
}

// The kept boxes of one batch and class.
Dims Suppress(const Call& call, int64_t firstBox, int64_t firstScore) {
  struct Candidate {
    int64_t index;
    float score;
    int64_t label;
    Box box;
  };
  std::vector<Candidate> candidates;
  for (int64_t index = 0; index < call["scores"].shape.back(); ++index) {
    const float score = call["scores"].Float(firstScore + index);
    const int64_t label = call.tensors.count("labels") == 0 ? 0 : call["labels"].Integer(index);
    if (call.scoreThreshold ? score > *call.scoreThreshold : !std::isnan(score)) {
      candidates.push_back({index, score, label, Corners(call, firstBox + index)});
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const auto& a, const auto& b) { return a.score > b.score; });

  const bool labelled = call.entry == Entry::kLabelledNms;
  const double threshold = labelled ? call.iouThreshold : static_cast<float>(call.iouThreshold);
  const int64_t limit = labelled && call.limit < 0 ? INT64_MAX : call.limit;
  std::vector<Candidate> kept;
  Dims indices;
  for (const Candidate& candidate : candidates) {
    const auto suppresses = [&](const Candidate& other) {
      return other.label == candidate.label && Overlap(other.box, candidate.box, 0, false) > threshold;
    };
    if (static_cast<int64_t>(kept.size()) >= limit || std::any_of(kept.begin(), kept.end(), suppresses)) continue;
    kept.push_back(candidate);
    indices.push_back(candidate.index);
  }
  return indices;
}

void WriteSelection(Call& call, const std::string& name, const Dims& values, const Tensors& actual) {
  Tensor& output = call[name];
  const auto written = static_cast<int64_t>(values.size());
  for (int64_t element = 0; element < written; ++element) output.SetInteger(element, values[element]);
  for (int64_t element = written; element < output.Count(); ++element) {
    call.padded ? output.SetInteger(element, -1) : output.CopyElement(element, actual.at(name));
  }
}

void OnnxNms(Call& call, const Tensors& actual) {
  const Dims shape = call["scores"].shape;
  Dims rows;
  for (int64_t group = 0; group < shape[0] * shape[1]; ++group) {
    const int64_t batch = group / shape[1];
    for (const int64_t box : Suppress(call, batch * shape[2], group * shape[2])) {
      rows.insert(rows.end(), {batch, group % shape[1], box});
    }
  }
  WriteSelection(call, "selectedIndices", rows, actual);
  if (call.entry == Entry::kOnnxNms) call["selectedCount"].SetInteger(0, static_cast<int64_t>(rows.size() / 3));
}

void LabelledNms(Call& call, const Tensors& actual) {
  const Dims kept = Suppress(call, 0, 0);
  WriteSelection(call, "keep", kept, actual);
  call["keepCount"].SetInteger(0, static_cast<int64_t>(kept.size()));
}

[[noreturn]] void ReportDifference(const std::string& name, const Tensor& actual, const Tensor& expected) {
  const auto valueOf = [](const Tensor& tensor, int64_t element) {
    return tensor.IsInteger() ? static_cast<double>(tensor.Integer(element)) : tensor.Float(element);
  };
  for (int64_t element = 0; element < expected.Count(); ++element) {
    const double got = valueOf(actual, element);
    const double wanted = valueOf(expected, element);
    const bool same = std::isnan(wanted) ? std::isnan(got) : got == wanted && std::signbit(got) == std::signbit(wanted);
    if (!same) harness::Fail("element ", element, " of ", name, " is ", got, ", expected ", wanted);
  }
  harness::Fail("bytes between the elements of ", name, " changed");
}

}  // namespace

void CheckUntouched(const Call& call, const Tensors& actual) {
  for (const auto& [name, tensor] : call.tensors) {
    if (actual.at(name).storage != tensor.storage) ReportDifference(name, actual.at(name), tensor);
  }
}

void CheckAnswer(const Call& call, const Tensors& actual) {
  Call expected = call;
  if (call.entry == Entry::kIou) {
    Iou(expected, actual);
  } else if (call.entry == Entry::kBallQuery) {
    BallQuery(expected);
  } else if (call.entry == Entry::kLabelledNms) {
    LabelledNms(expected, actual);
  } else {
    OnnxNms(expected, actual);
  }
  CheckUntouched(expected, actual);
}
