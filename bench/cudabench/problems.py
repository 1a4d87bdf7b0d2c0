"""What the data set does not say of its problems: their domains, and the work that they need.

Both are model-labelled, from the problems' names and descriptions. The domains are not the paper's sorting.
"""

import re
from collections.abc import Callable
from typing import Any

from .task import Task

DOMAINS = {
    "linear_algebra": """
        Batched_Matrix_Multiplication Dot_Product Elementwise_Addition Elementwise_Multiplication Matrix_Copy
        Matrix_Multiplication Matrix_Power Matrix_Transpose Matrix_Vector_Multiplication""",
    "deep_learning": """
        AdamW Avg_Pooling_2D Avg_Pooling_3D BatchNorm Binary_Cross_Entropy_Loss
        Binary_Cross_Entropy_With_Logits_Loss Categorical_Cross-Entropy_Loss CeLU Conv_Transposed_2D
        Conv_Transposed_3D Cross_Entropy_Loss ELU GELU Graph_Conv Hard_Shrink Hard_Sigmoid Hard_Swish
        Hard_Tanh Huber_Loss KL_Div_Loss L1_Loss LayerNorm Leaky_ReLU Log_Sigmoid Log_Softmax Max_Pooling_2D
        Max_Pooling_3D Mish Multi-Head_Self-Attention NLL_Loss PReLU Pixel_Shuffle Pixel_Unshuffle RMSNorm
        ReLU6 ReLU_Activation_Fuction SGD SeLU SiLU Sigmoid Smooth_L1_Loss Soft_Plus Soft_Shrink Softmax
        Softmin Softsign Swish Tanh Tanh_Shrink""",
    "vision": """
        2D_Convolution Ball_Query Chamfer_Distance Color_Conversion Dynamic_Voxelize Edge_Detection
        Furthest_Point_Sample Furthest_Point_Sample_with_Dist Gaussian_Blur Group_Points Image_Convolution
        Image_Rotate Image_Scaling PSNR Post_Process_GL Recursive_Gaussian Stereo_Disparity Three_NN""",
    "data_analytics": """
        Cosine_Similarity Histogramming KNN Max_Subarray_Sum Mean_Square_Error Nearest_Neighbor
        Ordinary_Least_Squares_Regression Pairwise_Euclidean_Distance Prefix_Sum Reduction Reverse_Array
        Rowwise_Maximum Rowwise_Minimum Rowwise_Variance Sorting Top-K_Selection""",
    "signal_processing": "DB4_Wavelet_Transform DWT_Haar FIR_Filtering",
    "simulation_finance": "Black_Scholes FDTD_3D Lennard_Jones Monte_Carlo_Integration",
}
DOMAIN_OF = {problem: domain for domain, problems in DOMAINS.items() for problem in problems.split()}

Count = Callable[[Task], float]


def product(task: Task) -> float:
    return 2 * task.inputs[0].elements * task.inputs[1].shape[-1]


def power(task: Task) -> float:
    """By repeated squaring. Only the generator has the exponent."""
    exponent = int(re.findall(r"^P = (\d+)", task.generator, re.MULTILINE)[0])
    return 2 * task.inputs[0].shape[0] ** 3 * (exponent.bit_length() + exponent.bit_count() - 2)


def convolution(task: Task) -> float:
    return 2 * task.outputs[0].elements * task.inputs[1].elements


def distance(dimensions: int) -> int:
    return 3 * dimensions - 1


def distances_between(task: Task) -> float:
    batch, points, dimensions = task.inputs[0].shape
    return batch * points * task.inputs[1].shape[1] * distance(dimensions)


def distances_within(task: Task) -> float:
    points = task.inputs[0].shape[0]
    return points * (points - 1) / 2 * distance(3)


def graph_convolution(task: Task) -> float:
    features, _, edge_weights, weights, _ = task.inputs
    return 2 * (edge_weights.elements * min(weights.shape) + features.elements * weights.shape[1])


# By the direct method, where arithmetic can take longer than memory. Other problems count as 0.
FLOPS: dict[str, Count] = {
    **dict.fromkeys(("Matrix_Multiplication", "Batched_Matrix_Multiplication"), product),
    **dict.fromkeys(("Conv_Transposed_2D", "Conv_Transposed_3D"), product),
    **dict.fromkeys(("2D_Convolution", "Gaussian_Blur", "Image_Convolution", "FIR_Filtering"), convolution),
    **dict.fromkeys(("KNN", "Three_NN", "Chamfer_Distance"), distances_between),
    **dict.fromkeys(("Nearest_Neighbor", "Lennard_Jones"), distances_within),
    "Matrix_Power": power,
    "Multi-Head_Self-Attention": lambda task: 4 * task.inputs[0].shape[0] * task.inputs[0].elements,
    "Graph_Conv": graph_convolution,
}

IGNORING_SECOND_INPUT = "Avg_Pooling_3D BatchNorm GELU PReLU RMSNorm Softmax Softmin Softsign Swish"

# Where that is less than all the inputs.
BYTES_READ: dict[str, Count] = {
    **dict.fromkeys(IGNORING_SECOND_INPUT.split(), lambda task: task.inputs[0].bytes),
    "AdamW": lambda task: 2 * task.inputs[0].bytes,
    "NLL_Loss": lambda task: task.inputs[1].bytes + task.inputs[0].bytes / task.inputs[0].shape[1],
    "Ball_Query": lambda task: task.inputs[1].bytes,
    "Furthest_Point_Sample_with_Dist": lambda task: task.outputs[0].bytes * task.inputs[0].shape[-1],
}


def domain_of(task: Task) -> str:
    return DOMAIN_OF.get(task.problem, "other")


def necessary_work(task: Task) -> dict[str, Any]:
    """It is an estimate for a problem that is not known here, which may ignore an input."""
    flops, read, is_known = 0.0, float(sum(each.bytes for each in task.inputs)), task.problem in DOMAIN_OF
    try:
        flops = FLOPS.get(task.problem, lambda _: flops)(task)
        read = BYTES_READ.get(task.problem, lambda _: read)(task)
    except (IndexError, ValueError, ZeroDivisionError):
        is_known = False  # another problem of the same name
    written = sum(each.bytes for each in task.outputs)
    return {"flops": flops, "bytes": read + written, "precision": "fp32", "is_estimate": not is_known}
